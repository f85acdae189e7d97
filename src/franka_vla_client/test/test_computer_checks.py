"""What `check` finds out about a computer, on made-up system folders and real sockets."""

import gc
import resource
import socket

import pytest

from franka_vla_client.control import garbage
from franka_vla_client.robot_computer import check_robot_computer
from franka_vla_client.udp_buffers import dropped_datagrams, require_room_for_images
from franka_vla_core.errors import InputError
from franka_vla_core.rig import load_rig

PACKAGES = {
    "joint_trajectory_controller": "4.42.1",
    "controller_manager": "4.46.0",
    "franka_hardware": "3.4.0",
    "franka_gripper": "3.4.0",
}


@pytest.fixture
def checked(tmp_path, monkeypatch):
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    monkeypatch.delenv("CMAKE_PREFIX_PATH", raising=False)

    def check(
        model="fr3",
        system="5.9.0",
        libfranka="0.20.5",
        chrony="makestep 1 3\nmaxslewrate 500",
        priority=99,
        **versions,
    ):
        files = {"sys/kernel/realtime": "1", "etc/chrony/chrony.conf": chrony}
        files[f"lib/libfranka.so.{libfranka}"] = ""
        for name, version in (PACKAGES | versions).items():
            if version:
                files[f"share/{name}/package.xml"] = (
                    f"<package><version>{version}</version></package>"
                )
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        limits = {resource.RLIMIT_RTPRIO: priority, resource.RLIMIT_MEMLOCK: 102400 * 1024}
        monkeypatch.setattr(resource, "getrlimit", lambda kind: (limits[kind],) * 2)
        rig = load_rig(overrides={"arm": {"model": model}, "ros": {"system_version": system}})
        findings = check_robot_computer(rig, tmp_path)
        return {each.subject: each.text for each in findings if not each.passed}

    return check


@pytest.mark.parametrize("cell", [{}, {"model": "panda", "system": "4.2.2", "libfranka": "0.9.3"}])
def test_a_fit_computer_passes(checked, cell):
    assert checked(**cell) == {}


@pytest.mark.parametrize(
    ("change", "subject", "words"),
    [
        ({"priority": 0}, "priority", "rtprio 99"),
        ({"chrony": "makestep 1 3\n# maxslewrate 500"}, "time sync", "maxslewrate 500"),
        ({"chrony": "makestep\nmaxslewrate"}, "time sync", "maxslewrate 500"),
        ({"chrony": "makestep 0.1 -1\nmaxslewrate 500"}, "time sync", "step the clock"),
        ({"joint_trajectory_controller": "4.9.0"}, "driver", "4.22.0 or later"),
        ({"franka_hardware": None}, "driver", "franka_hardware is not installed"),
        ({"system": "5.8.1"}, "libfranka", "for system 5.9.0 and later, and the arm has 5.8.1"),
        ({"libfranka": "0.15.0"}, "libfranka", "below 5.9.0, and the arm has 5.9.0"),
        ({"model": "panda", "system": None}, "libfranka", "which no panda has"),
    ],
)
def test_each_lack_is_named(checked, change, subject, words):
    ((found, text),) = checked(**change).items()
    assert found == subject
    assert words in text


def test_dropped_packets_are_counted_and_a_small_buffer_is_refused():
    with socket.socket(type=socket.SOCK_DGRAM) as receiver:
        receiver.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 100_000)
        receiver.bind(("127.0.0.1", 0))
        before = dropped_datagrams()
        for _ in range(30):
            receiver.sendto(bytes(30_000), receiver.getsockname())
        assert 20 <= dropped_datagrams() - before < 30
        with pytest.raises(InputError, match=r"0\.2 MB.*need 4\.1 MB.*net\.core\.rmem_max"):
            require_room_for_images(load_rig())
        lens = {"intrinsics": {"width": 64, "height": 48, "cx": 32, "cy": 24, "fx": 60, "fy": 60}}
        small = load_rig(
            overrides={"cameras": dict.fromkeys(("front_1", "front_2", "wrist"), lens)}
        )
        assert require_room_for_images(small).startswith("0.2 MB")


def test_old_objects_are_spared_later_collections():
    old = [[] for _ in range(1000)]
    try:
        garbage.set_aside_old_objects()
        assert not any(each is old for each in gc.get_objects())
    finally:
        gc.unfreeze()


def test_another_arm_needs_nothing_of_frankas(checked):
    lacks = checked(model="ur5e", system=None, libfranka="0.1.0", franka_hardware=None)
    assert lacks == {}
