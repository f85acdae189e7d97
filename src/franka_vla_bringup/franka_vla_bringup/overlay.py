"""The simulated arm's outline on real pictures, so that a bumped camera is seen at a glance."""

import io
from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from franka_vla_core.arrays import FloatArray, RgbImage
from franka_vla_core.camera import CameraFrame, CameraName
from franka_vla_core.observation import recorded_image
from franka_vla_core.output import write_atomically
from franka_vla_core.rig import Rig
from franka_vla_sim.panda_description import ROBOT_BODIES
from franka_vla_sim.world import Labels
from franka_vla_sim.worlds import open_world

OUTLINE_RGB = (255, 0, 200)
_TINT = 0.15


def write_overlays(
    rig: Rig,
    joints_rad: FloatArray,
    fingers_m: FloatArray,
    frames: Mapping[CameraName, CameraFrame],
    out: Path,
) -> list[Path]:
    """Write `out/CAMERA.png` for each frame: the picture undistorted, under the arm's outline."""
    cameras = dict(rig.cameras)
    for name, frame in frames.items():
        cameras[name] = cameras[name].model_copy(update={"intrinsics": frame.intrinsics})
    with closing(open_world(rig.model_copy(update={"cameras": cameras}))) as world:
        state = replace(world.state(), joints_rad=joints_rad, fingers_m=fingers_m)
        labels = world.render_labels(state, list(frames))
    paths = []
    for name, frame in frames.items():
        picture = recorded_image(frame, (frame.intrinsics.width, frame.intrinsics.height))
        png = io.BytesIO()
        Image.fromarray(_outlined(picture, labels[name])).save(png, "PNG")
        paths.append(out / f"{name}.png")
        write_atomically(paths[-1], png.getvalue())
    return paths


def _outlined(picture: RgbImage, labels: Labels) -> RgbImage:
    body_ids = [number for number, name in labels.names.items() if name in ROBOT_BODIES]
    on_arm = np.isin(labels.segments, body_ids)
    drawn = picture.copy()
    drawn[on_arm] = (1 - _TINT) * picture[on_arm] + _TINT * np.array(OUTLINE_RGB)
    bodies = np.asarray(labels.segments * on_arm, np.uint8)
    borders = cv2.morphologyEx(bodies, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    drawn[borders > 0] = OUTLINE_RGB
    return drawn
