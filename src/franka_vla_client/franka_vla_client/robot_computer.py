"""What the arm's driver needs of the computer that it runs on. None of this touches the arm."""

import os
import re
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from xml.etree import ElementTree

from franka_vla_client.preflight import Finding, attempt
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig

type Version = tuple[int, ...]

MAX_SLEW_PPM = 1000
STEADY_CLOCK = (
    "On the robot's computer, allow chrony's makestep only at boot, and set `maxslewrate 500`."
)
_REAL_TIME_ADVICE = (
    "not real-time; only a Franka demands that, but any arm moves more evenly with it"
)
_PRIORITY = 99
"""libfranka asks for the highest."""
_LOCKED_BYTES = 100 * 2**20
_LEAST_VERSIONS: dict[str, Version] = {
    "joint_trajectory_controller": (4, 22, 0),  # It brought interpolate_from_desired_state.
    "controller_manager": (4, 38, 0),  # It brought the spawner's --switch-asap.
}
_LIBFRANKA_FOR_SYSTEM: tuple[tuple[Version, Version], ...] = (
    ((4, 0, 0), (0, 8, 0)),
    ((4, 2, 1), (0, 9, 1)),
    ((5, 2, 0), (0, 10, 0)),
    ((5, 5, 0), (0, 13, 3)),
    ((5, 7, 0), (0, 14, 1)),
    ((5, 7, 2), (0, 15, 0)),
    ((5, 9, 0), (0, 18, 0)),
)
"""The first system and the first libfranka that speak each protocol, from Franka's own table."""
_FIRST_FR3_SYSTEM = (5, 2, 0)


def runs_the_driver() -> bool:
    for command_line in Path("/proc").glob("[0-9]*/cmdline"):
        with suppress(OSError):  # It ended meanwhile.
            if command_line.read_bytes().partition(b"\0")[0].endswith(b"/ros2_control_node"):
                return True
    return False


def check_robot_computer(rig: Rig, root: Path = Path("/")) -> Iterator[Finding]:
    """`root` is where /sys and /etc are found."""
    is_franka = rig.arm.description.driver == "franka"
    for finding in (attempt("kernel", lambda: _kernel(root)), attempt("priority", _permissions)):
        advice = Finding(finding.subject, None, _REAL_TIME_ADVICE)
        yield finding if is_franka or finding.passed else advice
    yield _time_synchronization(root)
    yield attempt("driver", lambda: _driver_versions(rig))
    if is_franka:
        yield _libfranka(rig)


def _kernel(root: Path) -> str:
    flag = root / "sys/kernel/realtime"
    if not flag.exists() and "PREEMPT_RT" not in os.uname().version:
        raise InputError(
            "This is no real-time kernel, so the 1 kHz loop will be late and trip a reflex. "
            "Install one with PREEMPT_RT, and boot it."
        )
    return "real-time"


def _permissions() -> str:
    limits = {resource.RLIMIT_RTPRIO: _PRIORITY, resource.RLIMIT_MEMLOCK: _LOCKED_BYTES}
    for kind, needed in limits.items():
        allowed, _ = resource.getrlimit(kind)
        if allowed != resource.RLIM_INFINITY and allowed < needed:
            raise InputError(
                "This user may not take real-time priority or lock memory, and the driver would "
                "say only that it could not connect. Join a `realtime` group with rtprio 99 and "
                "memlock 102400, as docs/deployment.md shows, and log in again."
            )
    return "this user may take real-time priority and lock memory"


def _time_synchronization(root: Path) -> Finding:
    main = root / "etc/chrony/chrony.conf"
    if not main.exists():
        remedy = "without chrony, make sure yourself that nothing steps this computer's clock"
        return Finding("time sync", None, remedy)
    settings: dict[str, list[str]] = {}
    for file in [*sorted(main.parent.glob("conf.d/*.conf")), main]:
        lines = file.read_text(errors="replace").lower().splitlines()
        settings |= {words[0]: words[1:] for words in map(str.split, lines) if words[1:]}
    rate = settings.get("maxslewrate", [""])[0]
    if not re.fullmatch(r"\d+(\.\d*)?", rate) or float(rate) > MAX_SLEW_PPM:
        return Finding("time sync", False, f"chrony may slew the clock by up to 8%. {STEADY_CLOCK}")
    if settings.get("makestep", ["0"])[-1].startswith("-"):
        return Finding("time sync", False, f"chrony may step the clock at any time. {STEADY_CLOCK}")
    return Finding("time sync", True, f"chrony slews by at most {rate} ppm, and steps only at boot")


def _driver_versions(rig: Rig) -> str:
    found, needed = [], dict(_LEAST_VERSIONS)
    if rig.arm.description.driver == "franka":
        needed["franka_hardware"] = (0,)
    if rig.ros.gripper_command is None:
        needed["franka_gripper"] = (0,)
    for package, least in needed.items():
        manifest = _installed(f"share/{package}/package.xml")
        if manifest is None:
            raise InputError(
                f"{package} is not installed, or its workspace is not sourced. See docs/drivers.md."
            )
        version = ElementTree.parse(manifest).findtext("version", "0").strip()
        if _version(version) < least:
            raise InputError(f"{package} is {version}. Upgrade it to {_text(least)} or later.")
        found.append(f"{package} {version}")
    return ", ".join(found)


def _libfranka(rig: Rig) -> Finding:
    library = _installed("lib/libfranka.so.*.*.*") or _installed("lib/*/libfranka.so.*.*.*")
    if library is None:
        return Finding("libfranka", None, "not found in the sourced workspaces")
    version = _version(library.name)
    fitting = [system for system, least in _LIBFRANKA_FOR_SYSTEM if version >= least] or [(0,)]
    later = [system for system, _ in _LIBFRANKA_FOR_SYSTEM if system > fitting[-1]]
    speaks = f"libfranka {_text(version)} is for system {_text(fitting[-1])} and later"
    speaks += f", below {_text(later[0])}" if later else ""
    remedy = "Build the one that docs/drivers.md names for your arm."
    if (fitting[-1] >= _FIRST_FR3_SYSTEM) != (rig.arm.prefix == "fr3"):
        return Finding("libfranka", False, f"{speaks}, which no {rig.arm.model} has. {remedy}")
    if rig.ros.system_version is None:
        return Finding("libfranka", None, f"{speaks}; set ros.system_version to compare them")
    system = (*_version(rig.ros.system_version), 0)[:3]
    both = f"{speaks}, and the arm has {rig.ros.system_version}"
    if system < fitting[-1] or (later and system >= later[0]):
        return Finding("libfranka", False, f"{both}. Update the arm's system; see docs/drivers.md.")
    return Finding("libfranka", True, both)


def _installed(pattern: str) -> Path | None:
    """Look in the sourced workspaces, the newest first. libfranka is in no ament index."""
    for variable in ("CMAKE_PREFIX_PATH", "AMENT_PREFIX_PATH"):
        for prefix in filter(None, os.environ.get(variable, "").split(os.pathsep)):
            if found := next(Path(prefix).glob(pattern), None):
                return found
    return None


def _version(text: str) -> Version:
    return tuple(map(int, re.findall(r"\d+", text)))


def _text(version: Version) -> str:
    return ".".join(map(str, version))
