import os

# Outside the private graph of `make test-ros`, these tests could reach a real robot.
if "FRANKA_VLA_FULL_PYTHON" not in os.environ:
    collect_ignore_glob = ["*.py"]
