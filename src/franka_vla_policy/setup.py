from setuptools import find_packages, setup

NAME = "franka_vla_policy"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["py.typed", "*.yaml", "*.jinja", "shipped/*/*"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    install_requires=[
        "huggingface-hub",
        "matplotlib",
        "numpy",
        "opencv-python-headless",
        "pillow",
        "pyarrow",
        "pydantic",
        "pyyaml",
        "scipy",
        "typer",
        "websockets",
    ],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "serve = franka_vla_policy.cli:main",
            "train = franka_vla_policy.cli:train_main",
        ]
    },
)
