"""One picture that previews several scenes, as each camera sees them at the start."""

import math
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from franka_vla_core.command_line import progress
from franka_vla_core.errors import InputError
from franka_vla_core.output import atomic_path
from franka_vla_core.rig import Rig
from franka_vla_sim.scenes import Scene, SceneSpec, build_scene
from franka_vla_sim.world import World
from franka_vla_sim.worlds import open_world

MAX_SCENES = 200
_VIEW_WIDTH = 320
_CAPTION_HEIGHT = 26
_GAP = 8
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
            strips.append(_strip(world, build_scene(spec, rig)))
            show(len(strips))
    with atomic_path(out) as scratch:
        _grid(strips).save(scratch, format="PNG")


def _strip(world: World, scene: Scene) -> Image.Image:
    world.reset(scene.layout, scene.looks)
    frames = world.render(world.state(), list(scene.looks.cameras))
    views = [Image.fromarray(frame.rgb) for frame in frames.values()]
    heights = [_VIEW_WIDTH * view.height // view.width for view in views]
    strip = Image.new("RGB", (_VIEW_WIDTH * len(views), _CAPTION_HEIGHT + max(heights)), _PAPER)
    draw, font = ImageDraw.Draw(strip), ImageFont.load_default(15)
    draw.text((0, 4), f"seed {scene.spec.seed}   {scene.prompt}", _INK, font)
    for column, (name, view, height) in enumerate(zip(frames, views, heights, strict=True)):
        left = column * _VIEW_WIDTH
        strip.paste(view.resize((_VIEW_WIDTH, height)), (left, _CAPTION_HEIGHT))
        draw.text(
            (left + 6, _CAPTION_HEIGHT + 3), name, _PAPER, font, stroke_width=1, stroke_fill=_INK
        )
    return strip


def _grid(strips: Sequence[Image.Image]) -> Image.Image:
    width, height = strips[0].width + _GAP, strips[0].height + _GAP
    columns = max(round(math.sqrt(len(strips) * height / width) + 0.3), 1)
    rows = math.ceil(len(strips) / columns)
    sheet = Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), _PAPER)
    for index, strip in enumerate(strips):
        row, column = divmod(index, columns)
        sheet.paste(strip, (_GAP + column * width, _GAP + row * height))
    return sheet
