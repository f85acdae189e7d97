"""Giving different layouts one structure, since the worlds of a batch must share theirs.

Every padded layout has the same sequence of parts, each with the same joint and the same sequence
of kinds of shape. A missing shape is a speck inside its part. A missing part floats far above.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from franka_vla_core.pose import Pose
from franka_vla_sim.layout import Joint, Layout, Part, Shape
from franka_vla_sim.meshes.solids import hull, placed_corners, volume_m3
from franka_vla_sim.mujoco_world.geoms import geom_type
from franka_vla_sim.mujoco_world.model import solid_pieces

ABSENT = "absent part "
"""The names of the parts that only fill a place start with this."""
SPECK_M = 0.0004
_OUT_OF_THE_WAY_M = 50.0
_SPECKS = (
    Shape("box", (SPECK_M,) * 3),
    Shape("cylinder", (SPECK_M,) * 3),
    Shape("sphere", (SPECK_M,) * 3),
    Shape("sphere", (SPECK_M, SPECK_M, SPECK_M / 2)),
    Shape("capsule", (SPECK_M / 2, SPECK_M / 2, SPECK_M)),
    hull(SPECK_M * np.eye(4, 3)),
)
_SPECK_OF_TYPE = {geom_type(speck): speck for speck in _SPECKS}

type _Slot = tuple[bool, str, bool, int]
"""Whether its part is the watched one, how that moves, whether it collides, and its rank."""


def padded(layouts: Sequence[Layout], watched: Sequence[str | None]) -> list[Layout]:
    """Return layouts that behave as these do. A watched part shares its place only with others."""
    filled = [_slots(layout, name) for layout, name in zip(layouts, watched, strict=True)]
    room: dict[_Slot, Counter[int]] = {}
    examples = {slot: part for parts in filled for slot, part in parts.items()}
    for parts in filled:
        for slot, part in parts.items():
            room[slot] = room.get(slot, Counter()) | Counter(map(geom_type, part.shapes))
    return [
        replace(
            layout,
            parts=tuple(
                _padded_part(
                    parts.get(slot) or _absent(examples[slot], number), room[slot], slot[2]
                )
                for number, slot in enumerate(sorted(room))
            ),
        )
        for layout, parts in zip(layouts, filled, strict=True)
    ]


def _slots(layout: Layout, watched: str | None) -> dict[_Slot, Part]:
    """The parts with most pieces come first, so that few specks are needed."""
    parts = [replace(part, shapes=tuple(solid_pieces(part))) for part in layout.parts]
    slots, taken = dict[_Slot, Part](), Counter[tuple[bool, str, bool]]()
    for part in sorted(parts, key=lambda part: -len(part.shapes)):
        moves = part.mobility.kind if isinstance(part.mobility, Joint) else part.mobility
        like = part.name == watched, moves, part.shapes[0].collides
        slots[*like, taken[like]] = part
        taken[like] += 1
    return slots


def _absent(like: Part, number: int) -> Part:
    aloft = Pose(translation=(number, 0, _OUT_OF_THE_WAY_M))
    return replace(like, name=f"{ABSENT}{number}", shapes=(), pose=aloft)


def _padded_part(part: Part, room: Counter[int], collides: bool) -> Part:
    missing, place = room - Counter(map(geom_type, part.shapes)), Pose()
    if missing and part.shapes:
        inside_m = placed_corners(max(part.shapes, key=volume_m3)).mean(axis=0)
        place = Pose(translation=tuple(inside_m))
    specks = (
        replace(_SPECK_OF_TYPE[kind], pose=place, collides=collides) for kind in missing.elements()
    )
    return replace(part, shapes=tuple(sorted((*part.shapes, *specks), key=geom_type)))
