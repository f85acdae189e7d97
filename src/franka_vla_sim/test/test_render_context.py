"""Mesa's rasterizer threads can use a fence after it is freed, so none may start."""

import os
import subprocess
import sys

PROGRAM = """
from pathlib import Path
from franka_vla_sim.rendering.context import headless_context
context = headless_context()
print(*(path.read_text() for path in Path("/proc/self/task").glob("*/comm")))
"""


def test_software_rendering_starts_no_rasterizer_thread():
    environment = {name: value for name, value in os.environ.items() if name != "LP_NUM_THREADS"}
    threads = subprocess.check_output([sys.executable, "-c", PROGRAM], env=environment, text=True)
    assert "llvmpipe" not in threads
