from setuptools import find_packages, setup

NAME = "franka_vla_data"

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
        "av",
        "huggingface-hub",
        "numpy",
        "opencv-python-headless",
        "pillow",
        "pyarrow",
        "pydantic",
        "pyyaml",
        "typer",
    ],
    extras_require={"test": ["pytest"]},
)
