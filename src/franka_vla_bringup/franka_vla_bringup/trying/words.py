"""A scene, and what a run changed in it, in plain words."""

import numpy as np

from franka_vla_sim.layout import Joint
from franka_vla_sim.scenes import Scene
from franka_vla_sim.tasks import Prop, touched_by
from franka_vla_sim.world import WorldState

_MOVED_M = 0.02
_OPERATED = 0.01
"""In metres or radians."""


def contents(scene: Scene) -> str:
    """Name the task's things, in an order that does not tell which one its prompt means."""
    assert scene.stage
    return f"On the table: {', '.join(sorted(map(str, scene.stage.props)))}."


def changes(scene: Scene, before: WorldState, after: WorldState) -> str:
    assert scene.stage
    props = {prop.name: prop for prop in (*scene.stage.props, *scene.stage.distractors)}
    sentences = []
    for name, prop in props.items():
        if isinstance(prop.item.mobility, Joint):
            if abs(after.part_joints[name] - before.part_joints[name]) > _OPERATED:
                ends = (_opening(prop, state) for state in (before, after))
                sentences.append(f"The {prop} went from {next(ends)} to {next(ends)} open.")
        elif np.linalg.norm((after.part_poses[name] - before.part_poses[name])[:3, 3]) > _MOVED_M:
            sentences.append(f"The {prop} is now {_place(name, props, after)}.")
    return " ".join(sentences) or "Nothing on the table has moved."


def _opening(prop: Prop, state: WorldState) -> str:
    assert isinstance(prop.item.mobility, Joint)
    position = state.part_joints[prop.name]
    if prop.item.mobility.kind == "slide":
        return f"{round(1000 * position)} mm"
    return f"{round(np.degrees(position))}°"


def _place(name: str, props: dict[str, Prop], state: WorldState) -> str:
    touching = touched_by(state, name)
    if touching - {"table", *state.part_poses}:
        return "in the hand"
    if "table" in touching:
        return "elsewhere on the table"
    below = sorted(touching & props.keys(), key=lambda other: state.part_poses[other][2, 3])
    return f"on the {props[below[0]]}" if below else "off the table"
