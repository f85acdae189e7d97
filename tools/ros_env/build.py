"""Building the test environments. Each part is rebuilt only when its inputs have changed.

robot-side/  this machine's Python with the robot-side dependencies, on NumPy 1.26
jazzy/       the same for x86_64, with ROS 2 Jazzy from wheels
emulated/    conda-forge's x86_64 Python, where the machine is not one
"""

import hashlib
import os
import platform
import shlex
import shutil
import subprocess
import sys
import sysconfig
from collections.abc import Callable
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORKSPACE = HERE.parents[1]
ROOT = WORKSPACE / ".venv-ros-test"
ROBOT_SIDE, JAZZY, EMULATED = ROOT / "robot-side", ROOT / "jazzy", ROOT / "emulated"
SITE_PACKAGES = "lib/python3.12/site-packages"

SOURCES = sorted(path.parent for path in WORKSPACE.glob("src/*/package.xml"))
ROBOT_SIDE_PACKAGES = ("franka_vla_core", "franka_vla_client", "camera_calibration_tools")
REQUIREMENTS = [WORKSPACE / "src" / name / "setup.py" for name in ROBOT_SIDE_PACKAGES]
REQUIREMENTS.append(HERE / "robot-side.txt")
CONSTRAINTS = WORKSPACE / "constraints-ros.txt"
GENERATOR_NEEDS = ("empy==3.3.4", "lark==1.2.2", "catkin-pkg==1.1.1")
FOR_X86_64 = ("--python-platform", "x86_64-manylinux_2_28")

CROSS_COMPILER, CROSS_ROOT = "x86_64-linux-gnu-gcc", "/usr/x86_64-linux-gnu"
DEBIAN_PACKAGES = {"qemu-x86_64": "qemu-user", "x86_64-linux-gnu-g++": "g++-x86-64-linux-gnu"}


class Unavailable(Exception):
    """This machine lacks something that the environment needs."""


def ros_is_sourced() -> bool:
    return os.environ.get("ROS_VERSION") == "2"


def build_robot_side() -> Path:
    """Return a Python that has neither MuJoCo nor torch, and that sees ROS if one is sourced."""
    ros_python = os.environ.get("ROS_PYTHON", "/usr/bin/python3")
    base = [ros_python, "--system-site-packages"] if ros_is_sourced() else [sys.executable]
    _refresh(ROBOT_SIDE, "venv", [base, SOURCES], lambda: _create_venv(ROBOT_SIDE, base))
    _install_requirements(ROBOT_SIDE)
    return ROBOT_SIDE / "bin/python"


def build_jazzy() -> Path:
    """Return a Python that has rclpy. Call `build_robot_side` first."""
    if sys.platform != "linux":
        raise Unavailable("ROS 2's wheels run only on Linux")
    if platform.machine() == "x86_64":
        python, compiler, headers = JAZZY / "bin/python", "gcc", sysconfig.get_path("include")
        _require("g++", "install g++")
    else:
        python, compiler = EMULATED / "run/python", CROSS_COMPILER
        headers = str(EMULATED / "include/python3.12")
        _require_emulator()
        _refresh(EMULATED, "python", [HERE / "multicast_shim.c"], _create_emulated_python)
    inputs = [HERE / "jazzy-wheels.txt", HERE / "interfaces.yaml", HERE / "generate_interfaces.py"]
    _refresh(JAZZY, "ros", [*inputs, SOURCES], lambda: _create_jazzy(compiler, headers))
    _install_requirements(JAZZY, *FOR_X86_64)
    return python


def _refresh(folder: Path, step: str, inputs: list, build: Callable[[], None]) -> None:
    contents = [each.read_bytes() if isinstance(each, Path) else each for each in inputs]
    digest = hashlib.sha256(repr([folder, contents]).encode()).hexdigest()
    stamp = folder / f".{step}.built"
    if not stamp.exists() or stamp.read_text() != digest:
        print(f"Preparing {folder.relative_to(WORKSPACE)} ({step})", file=sys.stderr)
        build()
        stamp.write_text(digest)


def _run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


def _uv(*arguments: object) -> None:
    _run(
        os.environ.get("UV") or shutil.which("uv") or WORKSPACE / ".tools/bin/uv", "-q", *arguments
    )


def _create_venv(folder: Path, base: list[str]) -> None:
    _uv("venv", "--clear", folder, "--python", *base)
    (folder / SITE_PACKAGES / "workspace.pth").write_text("".join(f"{path}\n" for path in SOURCES))


def _install_requirements(folder: Path, *options: str) -> None:
    files = [f"--requirements={path}" for path in REQUIREMENTS]
    command = ["pip", "install", "--python", folder, "--compile-bytecode", "-c", CONSTRAINTS]
    _refresh(
        folder, "packages", [*REQUIREMENTS, CONSTRAINTS], lambda: _uv(*command, *files, *options)
    )


def _create_jazzy(compiler: str, python_headers: str) -> None:
    _create_venv(JAZZY, [sys.executable])
    wheels = ["-r", HERE / "jazzy-wheels.txt", "numpy", "-c", CONSTRAINTS]
    _uv("pip", "install", "--python", JAZZY, "--no-deps", *FOR_X86_64, *wheels)
    _uv("pip", "install", "--python", ROBOT_SIDE, *GENERATOR_NEEDS)
    generate = [ROBOT_SIDE / "bin/python", HERE / "generate_interfaces.py"]
    _run(*generate, JAZZY, compiler, python_headers)


def _require(program: str, remedy: str) -> None:
    if shutil.which(program) is None:
        raise Unavailable(f"{program} is missing: {remedy}, or source ROS 2 Jazzy")


def _require_emulator() -> None:
    missing = [name for program, name in DEBIAN_PACKAGES.items() if not shutil.which(program)]
    if missing and os.geteuid() == 0 and shutil.which("apt-get"):
        print(f"Installing {' and '.join(missing)}", file=sys.stderr)
        _run("apt-get", "update")
        _run("apt-get", "install", "--yes", "--no-install-recommends", *missing)
    for program, name in DEBIAN_PACKAGES.items():
        _require(program, f"install the package {name}")


def _create_emulated_python() -> None:
    _require("micromamba", "install it")
    shutil.rmtree(EMULATED, ignore_errors=True)
    source = ["--platform", "linux-64", "--override-channels", "-c", "conda-forge", "python=3.12"]
    _run("micromamba", "create", "-y", "-r", ROOT / "downloads", "-p", EMULATED, *source)
    (EMULATED / SITE_PACKAGES / "jazzy.pth").write_text(
        f"import site; site.addsitedir({str(JAZZY / SITE_PACKAGES)!r})\n"
    )
    # Compiling bytecode under emulation would add many seconds to each start.
    library = EMULATED / "lib/python3.12"
    _run(sys.executable, "-m", "compileall", "-q", "-x", "/(tests?|site-packages)/", library)

    wrapper, shim = EMULATED / "run/python", EMULATED / "run/multicast_shim.so"
    wrapper.parent.mkdir()
    _run(CROSS_COMPILER, "-shared", "-fPIC", HERE / "multicast_shim.c", "-o", shim)
    # --argv0 makes the wrapper `sys.executable`, so that child processes are emulated too.
    command = ["qemu-x86_64", "-L", CROSS_ROOT, f"{CROSS_ROOT}/lib/ld-linux-x86-64.so.2"]
    command += ["--preload", str(shim), "--argv0", str(wrapper), str(EMULATED / "bin/python3.12")]
    wrapper.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$@"\n')
    wrapper.chmod(0o755)
