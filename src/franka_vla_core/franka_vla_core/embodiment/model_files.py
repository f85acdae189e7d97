"""Finding and reading model files: the shipped ones by name, and a user's by path."""

from functools import cache
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from typing import cast

from franka_vla_core.embodiment.description import (
    ArmModel,
    Geometry,
    GripperModel,
    MobileBase,
    ModelSettings,
    settings_checksum,
)
from franka_vla_core.errors import InputError
from franka_vla_core.support.documents import read_yaml, validated
from franka_vla_core.support.yaml_files import path_named_in

SHIPPED_FOLDER = Path(__file__).with_name("models")
SHIPPED_ARMS = ("panda", "fr3", "ur5e", "xarm7")
SHIPPED_GRIPPERS = ("franka_hand", "robotiq_2f85", "leap_hand")
SHIPPED_BASES = ("omni_base",)
ASSET_SUFFIXES = (".urdf", ".xml", ".mjcf", ".xacro")
PIP_SCHEME = "pip://"


@cache
def shipped_arm(name: str) -> ArmModel:
    return read_model(ArmModel, SHIPPED_FOLDER / f"{name}.yaml")


@cache
def shipped_gripper(name: str) -> GripperModel:
    return read_model(GripperModel, SHIPPED_FOLDER / f"{name}.yaml")


@cache
def shipped_base(name: str) -> MobileBase:
    path = SHIPPED_FOLDER / f"{name}.yaml"
    return validated(MobileBase, read_yaml(path), path)


def read_model[Model: (ArmModel, GripperModel)](kind: type[Model], path: Path) -> Model:
    """Return a baked model whose asset can be found from any working folder."""
    wanted, option = ("arm", "") if kind is ArmModel else ("gripper", " --gripper")
    if path.suffix.lower() in ASSET_SUFFIXES:
        raise InputError(
            f"{wanted}.model takes a model file, and {path} is an asset. Make one with "
            f"`franka-vla bake {path}{option} --out {path.stem}.yaml`, and name that."
        )
    data = read_yaml(path)
    if str(data.get("kind")).lower() != wanted:
        raise InputError(
            f"{path} has no `kind: {wanted}`. Give {wanted}.model that of the {wanted}."
        )
    model = validated(kind, data, path) if "baked" in data else None
    if model is None or model.baked.settings_sha256 != settings_checksum(model):
        raise InputError(f"{path} is not baked as it now stands. Run `franka-vla bake {path}`.")
    return with_absolute_asset(model, path)


def with_absolute_asset[Settings: ModelSettings](settings: Settings, path: Path) -> Settings:
    """Return the settings of the file at `path`, with the asset's path starting from the root."""
    if settings.asset.startswith(PIP_SCHEME):
        return settings
    return settings.model_copy(update={"asset": str(path_named_in(path, Path(settings.asset)))})


@cache
def asset_path(asset: str) -> Path:
    """Return where an asset is. Only simulators and `bake` need it."""
    if not asset.startswith(PIP_SCHEME):
        return Path(asset)
    package, _, inside = asset.removeprefix(PIP_SCHEME).partition("/")
    try:
        return Path(str(distribution(package).locate_file(inside)))
    except PackageNotFoundError:
        raise InputError(
            f"Some meshes are in the package {package}, which is not installed. Run "
            f"`make setup`, or `pip install {package}`."
        ) from None


def without_paths[Model: ArmModel | GripperModel](model: Model) -> Model:
    """Return a model to store or compare: the same wherever its files lie, and silent about it."""

    def named(each: Geometry) -> Geometry:
        return each.model_copy(update={"file": each.file and Path(each.file).name})

    links = [link.with_geometry(named) for link in model.baked.links]
    baked = model.baked.model_copy(update={"links": tuple(links), "settings_sha256": ""})
    return cast(Model, model.model_copy(update={"asset": Path(model.asset).name, "baked": baked}))
