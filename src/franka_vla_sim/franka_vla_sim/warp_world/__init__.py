"""Physics and pictures on MuJoCo Warp. Importing this starts Warp, on the GPU if there is one."""

import os

import warp as wp

from franka_vla_core.support.output import cache_folder

wp.config.log_level = wp.LOG_WARNING
wp.config.kernel_cache_dir = os.environ.get("WARP_CACHE_PATH") or str(cache_folder("warp"))
wp.init()


def has_gpu() -> bool:
    return bool(wp.get_device().is_cuda)
