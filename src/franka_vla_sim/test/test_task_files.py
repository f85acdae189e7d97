"""A mistake in a user's task file gets one message that names it."""

import pytest

from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig
from franka_vla_sim.scenes import SceneSpec, build_scene

TASK = """\
from franka_vla_sim.tasks import *

def declare(stage):
    thing = stage.place("thing", stage.draw(), x=(0.4, 0.5), y=(-0.1, 0.1))
    return Task(
        prompts=["nudge it"],
        steps=[*pick(thing), Shift((0, 0.1, 0), ("thing",))],
        success=lambda state: True,
    )
"""


def build(path):
    return build_scene(SceneSpec(task=str(path), seed=0), load_rig())


def test_a_task_file_is_used(tmp_path):
    (tmp_path / "nudge.py").write_text(TASK)
    scene = build(tmp_path / "nudge.py")
    assert scene.prompt == "nudge it"
    assert [part.name for part in scene.layout.parts] == ["thing"]


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("def declare", "def make", "must define declare"),
        ("(stage):", "(stage)", r"SyntaxError.*line 3"),
        ("stage.draw()", "stage.drw()", r"line 4: AttributeError.*drw"),
        ('["nudge it"]', '"nudge it"', "prompts must be a list"),
        ("*pick", "pick", "one flat list"),
        ('("thing",)', '("thign",)', "Shift names 'thign'. Use one of thing"),
        ('("thing",)', '"thing"', "needs a tuple for touching"),
        ('("thing",)', "speed_m_s=0", "needs a speed of at least"),
        ("*pick(thing)", 'Reach("thing", ())', "4×4 poses"),
        ("*pick(thing)", 'Reach("thing", (0 * thing.pose,))', "4×4 poses"),
        ('["nudge it"]', "None", r"nudge\.py: TypeError"),
        ('("thing",)', "None", "needs a tuple for touching"),
        ('("thing",)', 'speed_m_s="slow"', "Shift needs a number for speed_m_s"),
        ("(0, 0.1, 0)", "0.1", r"Shift needs \(x, y, z\) for offset_m"),
        ("*pick(thing)", 'Withdraw(float("nan"))', "Withdraw needs a number for distance_m"),
        ("lambda state: True", "True", "success must be a function"),
        ("x=(0.4, 0.5)", "x=(40, 50)", "outside the workspace"),
        ('place("thing"', 'place("table"', "name 'table'"),
    ],
)
def test_a_mistake_is_named(tmp_path, right, wrong, message):
    (tmp_path / "nudge.py").write_text(TASK.replace(right, wrong))
    with pytest.raises(InputError, match=message):
        build(tmp_path / "nudge.py")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match="no task file"):
        build(tmp_path / "absent.py")
