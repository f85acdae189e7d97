from setuptools import find_packages, setup

NAME = "sim_datagen"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["py.typed", "*.yaml", "*.jinja", "shipped/*.json"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    install_requires=["matplotlib", "numpy", "pydantic", "pyyaml", "scipy", "trimesh", "typer"],
    extras_require={"test": ["pytest"]},
    entry_points={
        "console_scripts": [
            "generate = sim_datagen.cli:main",
            "preview = sim_datagen.cli:preview_main",
        ]
    },
)
