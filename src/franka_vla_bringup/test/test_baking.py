"""Assets as users write them, with one thing wrong or unusual in each."""

import re
from importlib.resources import files

import pytest
import yaml

from franka_vla_core.embodiment.model_files import asset_path, shipped_gripper
from franka_vla_sim.assets.asset import Asset
from franka_vla_sim.robot.baking.hand import hand_links

AXES = ["0 0 1", "0 1 0", "0 1 0", "0 0 1", "0 1 0", "0 0 1"]
LENGTHS_M = [0.1, 0.15, 0.4, 0.2, 0.2, 0.08, 0.04]
RANGE = 'lower="-3" upper="3"'


def link(name, size, centre):
    shape = f'<origin xyz="{centre}"/><geometry><box size="{size}"/></geometry>'
    return f'<link name="{name}"><collision>{shape}</collision></link>'


def joint(name, parent, child, xyz, kind="fixed", rpy="0 0 0", more=""):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{xyz}" rpy="{rpy}"/>{more}</joint>'
    )


def frame(name, parent, xyz, rpy="0 0 0"):
    return f'<link name="{name}"/>' + joint(f"to_{name}", parent, name, xyz, rpy=rpy)


def arm(*more, **limits):
    parts = [
        link(f"l{n}", f"0.05 0.05 {m - 0.03}", f"0 0 {m / 2}") for n, m in enumerate(LENGTHS_M)
    ]
    for n, axis in enumerate(AXES, start=1):
        limit = limits.get(f"j{n}", f'<limit {RANGE} effort="80" velocity="2"/>')
        settings = f'<axis xyz="{axis}"/>{limit}'
        parts.append(
            joint(
                f"j{n}", f"l{n - 1}", f"l{n}", f"0 0 {LENGTHS_M[n - 1]}", "revolute", more=settings
            )
        )
    return f'<robot name="mine">{"".join([*parts, *more])}</robot>'


def gripper(closed_m=0.0, aside_m=0.0, multiplier=1):
    parts = [link("palm", "0.04 0.12 0.05", "0 0 0.025")]
    for name, sign in (("a", 1), ("b", -1)):
        mimic = f'<mimic joint="a" multiplier="{multiplier}"/>' if name == "b" else ""
        more = f'<axis xyz="0 {sign} 0"/><limit lower="0" upper="0.04" effort="9" velocity="1"/>'
        parts += [
            link(name, "0.02 0.01 0.05", f"{aside_m} {sign * (0.005 + closed_m)} 0.025"),
            joint(name, "palm", name, "0 0 0.05", "prismatic", more=more + mimic),
        ]
    return f'<robot name="mine">{"".join(parts)}</robot>'


@pytest.fixture
def bake(franka_vla, tmp_path):
    def run(text, *options):
        (tmp_path / "mine.urdf").write_text(text)
        out = tmp_path / "mine.yaml"
        said, error = franka_vla("bake", tmp_path / "mine.urdf", "--out", out, *options)
        assert out.exists() == (error is None)
        return error or (said, yaml.safe_load(out.read_text()))

    return run


def mounted(xyz, rpy):
    return '<link name="world"/>' + joint("mount", "world", "l0", xyz, rpy=rpy)


SPINNING = '<axis xyz="0 0 1"/><limit lower="-1" upper="1" effort="1" velocity="1"/>'
REFUSED = {
    "on the ceiling": (arm(mounted("0 0 2", "3.1416 0 0")), "tilted or upside down"),
    "z sideways": (arm(frame("tool0", "l6", "0 0 0.04", "0 1.5708 0")), "does not point out"),
    "z inwards": (arm(frame("tool0", "l6", "0 0 0.04", "3.14159 0 0")), "does not point out"),
    "degrees": (arm(j2='<limit lower="-170" upper="170" effort="9" velocity="1"/>'), "in radians"),
    "no range": (
        arm(j2='<limit lower="0" upper="0" effort="9" velocity="1"/>'),
        "j2 the range 0 to 0",
    ),
    "mimic": (arm(j3=f'<limit {RANGE} effort="9" velocity="1"/><mimic joint="j2"/>'), "j3 mimics"),
    "side branch": (
        arm(
            frame("tool0", "l6", "0 0 0.04"),
            link("mast", "0.1 0.1 0.1", "0.2 0 0"),
            joint("pan", "l2", "mast", "0 0 0", "revolute", more=SPINNING),
        ),
        "pan moves something beside the arm",
    ),
}


@pytest.mark.parametrize("case", REFUSED)
def test_an_arm_that_the_guards_would_misjudge_is_refused(bake, case):
    text, message = REFUSED[case]
    assert message in bake(text)


def test_an_untidy_arm_is_read_as_it_is_meant(bake):
    text = arm(
        mounted("0.3 0 0.8", "0 0 1"),
        frame("camera", "l6", "0.06 0 0.04"),
        frame("end", "l6", "0 0 0.04"),
        link("tool", "0.05 0.05 0.2", "0 0 0.1"),
        joint("bolts", "l6", "tool", "0 0 0.04"),
        j1=f'<limit {RANGE} effort="80" velocity="2"/>'
        '<safety_controller soft_lower_limit="-2" soft_upper_limit="2.5" k_velocity="1"/>',
        j2=f'<limit {RANGE} effort="80" velocity="1000"/>',
        j3=f'<limit {RANGE} effort="80" velocity="-1"/>',
        j4='<limit lower="-1" upper="1" effort="80" velocity="2"/>',
        j6='<limit lower="-1" upper="1" effort="80" velocity="2"/>',
    )
    said, model = bake(re.sub("collision", "visual", text))
    assert "Its base is l0" in said
    assert (model["flange"], model["driver"]) == ("end", "ros2_control")
    assert (model["limits"]["lower_rad"][0], model["limits"]["upper_rad"][0]) == (-2, 2.5)
    assert model["limits"]["velocity_rad_s"][:3] == [2, 1, 1]
    assert len(model["baked"]["links"][-1]["collision"]) == 1
    assert model["baked"]["links"][2]["inertia"]["mass_kg"] > 0.5


@pytest.mark.parametrize(
    ("flaw", "message"),
    [
        ({"closed_m": 0.01}, "close to 10 and 10 mm"),
        ({"multiplier": 0.5}, "must move alike"),
        ({"aside_m": 0.015}, "15 mm beside"),
    ],
)
def test_a_gripper_whose_fingers_do_not_meet_on_its_axis_is_refused(bake, flaw, message):
    assert message in bake(gripper(**flaw), "--gripper")


def test_a_plain_gripper_gets_a_pad_as_long_as_its_finger(bake):
    said, model = bake(gripper(), "--gripper")
    assert "opens 80 mm" in said
    assert model["baked"]["links"][1]["collision"][-1]["size"] == pytest.approx(
        [0.019, 0.002, 0.049]
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda hand: hand["joint_names"].reverse(), "one finger after another"),
        (lambda hand: hand["joint_names"].__setitem__(0, "other"), "must list every joint"),
        (lambda hand: hand["pinch_rad"].reverse(), "from closed to open"),
    ],
)
def test_a_fault_in_a_copy_of_the_hand_is_named(franka_vla, tmp_path, change, message):
    model = yaml.safe_load(
        (files("franka_vla_core") / "embodiment/models/leap_hand.yaml").read_text()
    )
    del model["baked"]
    change(model["finger_joints"])
    (tmp_path / "hand.yaml").write_text(yaml.safe_dump(model))
    assert message in franka_vla("bake", tmp_path / "hand.yaml")[1]


def test_the_shipped_hand_is_what_its_asset_gives():
    hand = shipped_gripper("leap_hand")
    links, travel_m = hand_links(Asset(asset_path(hand.asset)), hand.finger_joints, hand.palm)
    assert travel_m == pytest.approx(hand.baked.finger_travel_m, abs=1e-4)
    for link, shipped in zip(links, hand.baked.links, strict=True):
        assert link.name == shipped.name
        assert link.pose.matrix == pytest.approx(shipped.pose.matrix, abs=1e-4)
