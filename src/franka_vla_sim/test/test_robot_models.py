"""Each shipped model against its asset, which is read here without the code that bakes."""

from contextlib import closing
from functools import cache
from itertools import product
from xml.etree import ElementTree

import mujoco
import numpy as np
import pytest
import trimesh
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation

from franka_vla_core.embodiment.collision import CollisionModel
from franka_vla_core.embodiment.embodiment import finger_poses
from franka_vla_core.embodiment.model_files import (
    SHIPPED_ARMS,
    SHIPPED_GRIPPERS,
    asset_path,
    shipped_gripper,
)
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_sim.appearance.looks import plain_looks
from franka_vla_sim.assets.asset import Asset
from franka_vla_sim.conformance import WORLD_CHECKS, physics
from franka_vla_sim.layout import Layout
from franka_vla_sim.robot.baking.chain import arm_links
from franka_vla_sim.worlds import open_world

GRIPPERS = [name for name in SHIPPED_GRIPPERS if not shipped_gripper(name).finger_joints]


def rig_of(arm, gripper="franka_hand", **sections):
    return load_rig(None, {"arm": {"model": arm}, "gripper": {"model": gripper}} | sections)


def matrix(position, rotation):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.reshape(rotation, (3, 3)), position
    return pose


def numbers(element, key, default):
    return np.array((default if element is None else element.get(key, default)).split(), float)


@cache
def read(asset):
    """Return MuJoCo's model of an asset, and the corners of all meshes in each body's frame."""
    path = asset_path(asset)
    if path.suffix == ".xml":
        model, corners = mujoco.MjModel.from_xml_path(str(path)), {}
        for geom in np.flatnonzero(model.geom_type == mujoco.mjtGeom.mjGEOM_MESH):
            mesh = model.mesh(model.geom_dataid[geom])
            points = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]].astype(float)
            turn = Rotation.from_quat(np.roll(model.geom_quat[geom], -1))
            body = model.body(model.geom_bodyid[geom]).name
            corners.setdefault(body, []).append(turn.apply(points) + model.geom_pos[geom])
        return model, corners
    urdf, corners = ElementTree.parse(path).getroot(), {}
    for link in urdf.iterfind("link"):
        for shape in [*link.findall("visual"), *link.findall("collision")]:
            link.remove(shape)
            if (mesh := shape.find("geometry/mesh")) is None:
                form = trimesh.creation.box(numbers(shape.find("geometry/box"), "size", ""))
            else:
                form = trimesh.load_mesh(path.parents[3] / mesh.get("filename").split("/", 3)[3])
            origin = shape.find("origin")
            turn = Rotation.from_euler("xyz", numbers(origin, "rpy", "0 0 0"))
            points = turn.apply(np.array(form.vertices)) + numbers(origin, "xyz", "0 0 0")
            corners.setdefault(link.get("name"), []).append(points)
    spec = mujoco.MjSpec.from_string(ElementTree.tostring(urdf, encoding="unicode"))
    spec.compiler.fusestatic = False
    return spec.compile(), corners


def body_pose(data, name):
    return matrix(data.body(name).xpos, data.body(name).xmat)


def outside_m(points, spheres):
    spheres = np.array(spheres)
    return (cdist(points, spheres[:, :3]) - spheres[:, 3]).min(axis=1).max()


@pytest.mark.parametrize("arm", SHIPPED_ARMS)
def test_the_kinematics_and_the_spheres_are_those_of_the_asset(arm):
    robot = rig_of(arm).embodiment
    model, corners = read(robot.arm.asset)
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    bodies = [model.body(model.jnt_bodyid[joint]) for joint in range(robot.joint_count)]
    bodies.insert(0, model.body(bodies[0].parentid[0]))
    for joints_rad in random.uniform(
        robot.limits.lower_rad, robot.limits.upper_rad, (20, len(bodies) - 1)
    ):
        data.qpos[: robot.joint_count] = joints_rad
        mujoco.mj_kinematics(model, data)
        theirs = [body_pose(data, body.name) for body in bodies]
        site = data.site(robot.arm.flange) if model.nsite else None
        theirs.append(matrix(site.xpos, site.xmat) if site else body_pose(data, robot.arm.flange))
        ours = robot.kinematics.link_poses(joints_rad)
        np.testing.assert_allclose(ours, np.linalg.inv(theirs[0]) @ theirs, atol=1e-9)
    for body, link in zip(bodies, robot.arm.baked.links, strict=True):
        assert -0.01 < outside_m(np.vstack(corners[body.name]), link.spheres) <= 1e-6, link.name
        assert link.inertia.mass_kg == pytest.approx(body.mass[0], abs=1e-6)


@pytest.mark.parametrize("arm", SHIPPED_ARMS)
def test_a_shipped_arm_is_what_baking_gives_today(arm):
    model = rig_of(arm).arm.description
    links, flange = arm_links(Asset(asset_path(model.asset)), model.flange)
    assert flange == model.baked.flange
    for fresh, shipped in zip(links, model.baked.links, strict=True):
        for one, other in zip(fresh.collision, shipped.collision, strict=True):
            assert (one.file, one.size) == (other.file, pytest.approx(other.size))
            assert max(pose_distance(one.pose.matrix, other.pose.matrix)) < 1e-6
        assert fresh.inertia.tensor_kg_m2 == pytest.approx(shipped.inertia.tensor_kg_m2, abs=1e-8)


def test_the_ur5e_has_the_frames_of_its_driver():
    """From the maker's DH table.

    base_link is half a turn from the frame that the table starts in.
    """
    rows = [(0, 0.1625, 90), (-0.425, 0, 0), (-0.3922, 0, 0), (0, 0.1333, 90), (0, 0.0997, -90)]
    kinematics = rig_of("ur5e").embodiment.kinematics
    for joints_rad in np.random.default_rng(0).uniform(-3, 3, (20, 6)):
        pose = np.diag([-1.0, -1, 1, 1])
        for angle, (a_m, d_m, alpha_deg) in zip(joints_rad, [*rows, (0, 0.0996, 0)], strict=True):
            pose = pose @ matrix((0, 0, d_m), Rotation.from_euler("z", angle).as_matrix())
            pose = pose @ matrix((a_m, 0, 0), Rotation.from_euler("x", alpha_deg, True).as_matrix())
        distance_m, angle_rad = pose_distance(pose, kinematics.flange_pose(joints_rad))
        assert (distance_m < 0.0017, angle_rad < 1e-9) == (True, True)


@pytest.mark.parametrize("name", GRIPPERS)
def test_a_gripper_moves_as_its_asset_and_stays_inside_its_spheres_and_corners(name):
    gripper = shipped_gripper(name)
    baked, (model, corners) = gripper.baked, read(gripper.asset)
    data, pads = mujoco.MjData(model), {link.name: link for link in baked.links if link.joint}
    model.opt.gravity, openings_m = 0, []
    for share in (0, 0.23, 0.5, 0.71, 0.96):
        if model.nu:
            data.ctrl = 255 * share
            mujoco.mj_step(model, data, nstep=800)
        else:
            data.qpos[-2:] = 0.04 * (1 - share)
        mujoco.mj_kinematics(model, data)
        flange = body_pose(data, gripper.flange) if gripper.flange else np.eye(4)
        hand_T_world = np.linalg.inv(flange @ baked.links[0].pose.matrix)
        points = {
            body: trimesh.transform_points(np.vstack(each), hand_T_world @ body_pose(data, body))
            for body, each in corners.items()
            if not body.startswith("panda_link")
        }
        joint = pads["left_finger"].joint
        candidates_m = np.linspace(0, baked.finger_travel_m + 1e-4, 2000)
        misses = np.abs(np.polyval(joint.follows[::-1], candidates_m) - data.joint(joint.name).qpos)
        openings_m.append(candidates_m[misses.argmin()])
        for link, pose in list(finger_poses(baked.links, np.full(2, openings_m[-1])).items())[1:]:
            anchor = data.joint(pads[link].joint.name)
            body = data.body(model.jnt_bodyid[anchor.id])
            origin = anchor.xanchor if pads[link].joint.kind == "hinge" else body.xpos
            assert max(pose_distance(pose, hand_T_world @ matrix(origin, body.xmat))) < 0.003
        everything = np.vstack(list(points.values()))
        assert outside_m(everything, [*baked.links[0].spheres, *baked.finger_spheres]) < 2e-4
        beyond_hand = everything[everything[:, 2] > baked.tcp_m - 0.025]
        corners_m = np.array(baked.fingertips_m)
        hull = Delaunay(corners_m + 2e-4 * np.sign(corners_m - corners_m.mean(axis=0)))
        assert (hull.find_simplex(beyond_hand) >= 0).all()
    assert 2 * openings_m[0] == pytest.approx({"franka_hand": 0.08}.get(name, 0.085), abs=5e-4)
    assert openings_m[-1] < 0.003


@pytest.mark.parametrize(("arm", "gripper"), list(product(SHIPPED_ARMS, GRIPPERS)))
def test_any_gripper_on_any_arm_conforms_and_is_free_at_home(arm, gripper):
    rig = rig_of(arm, gripper)
    postures = np.array([rig.arm.home_rad, rig.embodiment.reach_posture_rad(0.3)])
    assert CollisionModel(rig).clearances_m(postures).min() > 0.01
    with closing(open_world(rig)) as world:
        for check in WORLD_CHECKS.values():
            assert check.__module__ != physics.__name__ or check(world, rig)


@pytest.mark.parametrize("arm", ["panda", "ur5e", "xarm7"])
def test_the_guard_refuses_every_posture_in_which_the_simulated_robot_touches_something(arm):
    rig = rig_of(arm, "robotiq_2f85", workspace={"min_m": [-2] * 3, "max_m": [2] * 3})
    limits, guard, touching = rig.arm.limits, CollisionModel(rig), 0
    postures = np.random.default_rng(0).uniform(
        limits.lower_rad, limits.upper_rad, (3000, len(rig.arm.home_rad))
    )
    with closing(open_world(rig)) as world:
        world.reset(Layout(rig.arm.home_rad), plain_looks(rig))
        model, data = world.ideal._physics.model, world.ideal._physics.data
        for joints_rad, clearance_m in zip(
            postures, guard.clearances_m(postures).min(axis=1), strict=True
        ):
            data.qpos[: len(joints_rad)] = joints_rad
            mujoco.mj_fwdPosition(model, data)
            touching += data.ncon > 0
            assert not data.ncon or clearance_m < 0
    assert touching > 100


def test_cameras_on_any_link_are_drawn_from_where_they_are():
    lens = load_rig().cameras["wrist"].intrinsics.model_dump()
    pose = {
        "parent": "link3",
        "translation": [0.15, 0, 0.2],
        "quaternion_xyzw": [0, 0.707, 0, 0.707],
    }
    cameras = {"front_1": None, "forearm": {"intrinsics": lens, "pose": pose}}
    rig = rig_of("ur5e", "robotiq_2f85", cameras=cameras)
    with closing(open_world(rig)) as world:
        assert all(check(world, rig) for check in WORLD_CHECKS.values())
