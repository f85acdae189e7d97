from setuptools import find_packages, setup

NAME = "camera_calibration_tools"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["py.typed", "*.yaml", "*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    install_requires=[
        "matplotlib",
        "numpy",
        "opencv-python-headless",
        "pillow",
        "pydantic",
        "pyyaml",
        "scipy",
        "typer",
    ],
    extras_require={"test": ["pytest"]},
    entry_points={"console_scripts": ["calibrate = camera_calibration_tools.cli:main"]},
)
