"""Run Python in a test environment, building it first if need be.

    .venv/bin/python tools/ros_env ros ARGUMENTS...          with rclpy, on a private ROS graph
    .venv/bin/python tools/ros_env robot-side ARGUMENTS...   on NumPy 1.26, without MuJoCo or torch

In both, FRANKA_VLA_FULL_PYTHON names the calling Python, which has the simulator.
"""

import compileall
import fcntl
import os
import socket
import sys

import build

# Below 101, DDS ports stay clear of Linux's ephemeral ones.
DOMAINS = range(60, 100)
UNSET = (
    "ROS_DISCOVERY_SERVER",
    "ROS_LOCALHOST_ONLY",
    "ROS_STATIC_PEERS",
    "PYTHONDONTWRITEBYTECODE",  # Compiling at every start is slow under emulation.
)


def claim_domain() -> tuple[int, socket.socket]:
    """Return a DDS domain that nothing on this computer uses, and the socket that reserves it."""
    for domain in DOMAINS:
        first_port = 7400 + 250 * domain
        claim = socket.socket(type=socket.SOCK_DGRAM)
        try:
            for participant in range(8):
                with socket.socket(type=socket.SOCK_DGRAM) as probe:
                    probe.bind(("127.0.0.1", first_port + 10 + 2 * participant))
            claim.bind(("127.0.0.1", first_port + 249))
        except OSError:
            claim.close()
        else:
            return domain, claim
    raise build.Unavailable("every DDS domain is in use")


def private_graph(domain: int) -> dict[str, str]:
    chosen = os.environ.get("RMW_IMPLEMENTATION") if build.ros_is_sourced() else None
    return {
        "ROS_DOMAIN_ID": str(domain),
        # Only these two are held to loopback.
        "RMW_IMPLEMENTATION": chosen if chosen == "rmw_cyclonedds_cpp" else "rmw_fastrtps_cpp",
        "CYCLONEDDS_URI": (build.HERE / "loopback_cyclone.xml").as_uri(),
        "FASTRTPS_DEFAULT_PROFILES_FILE": str(build.HERE / "loopback.xml"),
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "SYSTEM_DEFAULT",  # Leaves the profile in charge.
        "ROS_LOG_DIR": str(build.ROOT / "log"),
    }


def jazzy_paths() -> dict[str, str]:
    bundled = sorted((build.JAZZY / build.SITE_PACKAGES).glob("ros_*.libs"))
    return {
        "AMENT_PREFIX_PATH": str(build.JAZZY),
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, [build.JAZZY / "lib", *bundled])),
    }


def main(kind: str, arguments: list[str]) -> None:
    environment = os.environ | {"FRANKA_VLA_FULL_PYTHON": sys.executable}
    if inherited := environment.get("PYTHONPATH"):
        # A sourced install/setup.bash would otherwise have the installed copies tested.
        environment["PYTHONPATH"] = os.pathsep.join([*map(str, build.SOURCES), inherited])
    build.ROOT.mkdir(exist_ok=True)
    with (build.ROOT / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        python = build.build_robot_side()
        if kind == "ros" and not build.ros_is_sourced():
            python = build.build_jazzy()
            environment |= jazzy_paths()
        compileall.compile_dir(build.WORKSPACE / "src", quiet=2)
    domain, claim = claim_domain()
    claim.set_inheritable(True)
    for name in UNSET:
        environment.pop(name, None)
    os.execve(python, [python, *arguments], environment | private_graph(domain))


if __name__ == "__main__":
    if sys.argv[1:2] not in (["ros"], ["robot-side"]):
        sys.exit(__doc__)
    try:
        main(sys.argv[1], sys.argv[2:])
    except build.Unavailable as reason:
        if os.environ.get("CI"):
            sys.exit(f"Error: CI must run the ROS tests, but {reason}.")
        print(f"SKIPPED the ROS tests: {reason}.", file=sys.stderr)
