from setuptools import find_packages, setup

NAME = "franka_vla_env"

setup(
    name=NAME,
    version="0.2.0",
    packages=find_packages(include=[f"{NAME}*"]),
    package_data={"": ["py.typed", "*.yaml", "*.jinja"]},
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
    ],
    install_requires=["gymnasium", "numpy", "opencv-python-headless", "pydantic"],
    extras_require={"test": ["pytest"]},
)
