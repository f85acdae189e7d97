from pathlib import Path

from setuptools import find_packages, setup

NAME = "franka_vla_bringup"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["py.typed", "*.yaml", "*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        # Links to the workspace's folders: colcon installs nothing from outside a package.
        (f"share/{NAME}/launch", [str(file) for file in Path("share/launch").glob("*.py")]),
        (f"share/{NAME}/config", [str(file) for file in Path("share/config").glob("*.*")]),
    ],
    install_requires=[
        "numpy",
        "opencv-python-headless",
        "pillow",
        "pydantic",
        "scipy",
        "typer",
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "franka-vla = franka_vla_bringup.cli:main",
            "launch_plan = franka_vla_bringup.launching.cli:main",
            "simulated_robot = franka_vla_bringup.simulated_node.cli:main",
        ]
    },
)
