"""Captioned strips of camera views: the starts of several scenes, or moments of one attempt."""

import io
import math
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from franka_vla_core.cameras.camera import CameraPose, Intrinsics
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_core.rig.schema import Camera
from franka_vla_core.support.command_line import progress
from franka_vla_core.support.output import atomic_path
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.world import World, WorldState
from franka_vla_sim.worlds import open_world

MAX_SCENES = 200
VIEW_WIDTH = 320
_CAPTION_HEIGHT = 44
_LOOK_BACK_S = 1.0
_GAP = 8
_OVERVIEW_LENS = Intrinsics(width=480, height=400, fx=420, fy=420, cx=239.5, cy=199.5)
_MIDDLE_M = np.array([0.3, 0.0, 0.3])
_VIEWS = {"the_front": (1, 0, 0.35), "the_left": (0, 1, 0.35), "above": (0.05, 0, 1)}
_PAPER, _INK = (250, 250, 250), (30, 30, 30)


def write_contact_sheet(rig: Rig, specs: Sequence[SceneSpec], out: Path) -> None:
    """Write a PNG with a captioned strip of camera views for each scene."""
    if not 1 <= len(specs) <= MAX_SCENES:
        raise InputError(f"A contact sheet shows 1 to {MAX_SCENES} scenes, not {len(specs)}.")
    if out.suffix.lower() != ".png":
        raise InputError(f"A contact sheet is a PNG picture. Give --out a .png file, not {out}.")
    if out.exists():
        raise InputError(f"{out} already exists, and was not changed. Give --out a new file.")
    strips = []
    with closing(open_world(rig)) as world, progress("Scenes", len(specs)) as show:
        for spec in specs:
            scene = build_scene(spec, rig)
            world.reset(scene.layout, scene.looks)
            strips.append(_strip(world, scene, world.state(), _title(scene)))
            show(len(strips))
    sheet = _grid(strips)
    if rig.workspace.obstacles:
        sheet = _stacked(_overview(rig), sheet)
    with atomic_path(out) as scratch:
        sheet.save(scratch, format="PNG")


def storyboard(world: World, scene: Scene, states: Sequence[WorldState], ending: str) -> bytes:
    """Return a PNG of an attempt's start, of a second before its end, and of its end."""
    world.reset(scene.layout, scene.looks)
    last = states[-1]
    before = next(state for state in states if state.time_s >= last.time_s - _LOOK_BACK_S)
    moments = [
        (states[0], _title(scene)),
        (before, f"\n{before.time_s:.1f} s"),
        (last, f"{last.time_s:.1f} s\n{ending}"),
    ]
    picture = io.BytesIO()
    _grid([_strip(world, scene, *moment) for moment in moments], 1).save(picture, format="PNG")
    return picture.getvalue()


def _overview(rig: Rig) -> Image.Image:
    """Draw the empty cell from three sides, with nothing in it but the rig's obstacles, named."""
    obstacles, lens = rig.workspace.obstacles, _OVERVIEW_LENS
    centres_m = np.array([each.translation for each in obstacles])
    distance_m = 2.2 * max(float(np.linalg.norm(centres_m - _MIDDLE_M, axis=1).max()), 0.85)
    cameras = {}
    for name, towards in _VIEWS.items():
        ahead = -np.divide(towards, np.linalg.norm(towards))
        right = np.cross(ahead, (0, 0, 1)) / np.hypot(*ahead[:2])
        pose = np.eye(4)
        pose[:3] = np.column_stack(
            [right, np.cross(ahead, right), ahead, _MIDDLE_M - distance_m * ahead]
        )
        cameras[name] = Camera(intrinsics=lens, pose=CameraPose.from_matrix(pose, parent="base"))
    with closing(open_world(rig.model_copy(update={"cameras": cameras}))) as world:
        frames = world.render(world.state(), list(cameras))
    row = Image.fromarray(np.hstack([frame.rgb for frame in frames.values()]))
    draw, font = ImageDraw.Draw(row), ImageFont.load_default(15)
    style: dict[str, Any] = {"fill": _PAPER, "font": font, "stroke_width": 2, "stroke_fill": _INK}
    for column, (name, camera) in enumerate(cameras.items()):
        left, pose = column * lens.width, camera.pose.matrix
        draw.text((left + 6, 3), f"The rig's obstacles, from {name.replace('_', ' ')}", **style)
        pixels = (centres_m - pose[:3, 3]) @ pose[:3, :3] @ lens.matrix.T
        for obstacle, (x, y, depth) in zip(obstacles, pixels, strict=True):
            draw.text((left + x / depth, y / depth), obstacle.name, anchor="mm", **style)
    return row


def _stacked(top: Image.Image, sheet: Image.Image) -> Image.Image:
    size = max(top.width + 2 * _GAP, sheet.width), top.height + _GAP + sheet.height
    both = Image.new("RGB", size, _PAPER)
    both.paste(top, (_GAP, _GAP))
    both.paste(sheet, (0, top.height + _GAP))
    return both


def _title(scene: Scene) -> str:
    """Return the scene as `--scene` takes it, and its prompt."""
    start = " --start home" if scene.spec.start == "home" else ""
    return f"{Path(scene.spec.task or '').name}@{scene.spec.seed}{start}\n{scene.prompt}"


def _strip(world: World, scene: Scene, state: WorldState, caption: str) -> Image.Image:
    frames = world.render(state, list(scene.looks.cameras))
    views = [Image.fromarray(frame.rgb) for frame in frames.values()]
    heights = [VIEW_WIDTH * view.height // view.width for view in views]
    strip = Image.new("RGB", (VIEW_WIDTH * len(views), _CAPTION_HEIGHT + max(heights)), _PAPER)
    draw, font = ImageDraw.Draw(strip), ImageFont.load_default(15)
    draw.text((0, 4), caption, _INK, font)
    for column, (name, view, height) in enumerate(zip(frames, views, heights, strict=True)):
        left = column * VIEW_WIDTH
        strip.paste(view.resize((VIEW_WIDTH, height)), (left, _CAPTION_HEIGHT))
        draw.text(
            (left + 6, _CAPTION_HEIGHT + 3), name, _PAPER, font, stroke_width=1, stroke_fill=_INK
        )
    return strip


def _grid(strips: Sequence[Image.Image], columns: int | None = None) -> Image.Image:
    width, height = strips[0].width + _GAP, strips[0].height + _GAP
    columns = columns or max(round(math.sqrt(len(strips) * height / width) + 0.3), 1)
    rows = math.ceil(len(strips) / columns)
    sheet = Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), _PAPER)
    for index, strip in enumerate(strips):
        row, column = divmod(index, columns)
        sheet.paste(strip, (_GAP + column * width, _GAP + row * height))
    return sheet
