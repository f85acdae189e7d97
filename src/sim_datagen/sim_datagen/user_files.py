"""The user's task files, meshes and textures: identified by content, and packed to travel."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import yaml

from franka_vla_sim.mesh_files import mesh_bytes, mesh_sources
from franka_vla_sim.objects.user_objects import read_objects
from franka_vla_sim.randomization import texture_files
from sim_datagen.settings import GenerationSettings

_TASK, _OBJECTS, _TEXTURES = "task", "user_objects", "texture_folder"


def packed_files(settings: GenerationSettings) -> Iterator[tuple[str, bytes]]:
    """Yield every file that the settings refer to, under a name without the user's path."""
    for path in settings.task_files:
        yield f"{_TASK}/{path.name}", path.read_bytes()
    if settings.user_objects is not None:
        listing = read_objects(settings.user_objects).model_dump(mode="json")
        for number, entry in enumerate(listing["objects"]):
            mesh = Path(entry["mesh"])
            entry["mesh"] = f"{number}{mesh.suffix}"
            yield f"{_OBJECTS}/{entry['mesh']}", mesh_bytes(mesh)
        yield f"{_OBJECTS}/objects.yaml", yaml.safe_dump(listing).encode()
    if (folder := settings.randomization.texture_folder) is not None:
        for picture in texture_files(folder):
            yield f"{_TEXTURES}/{picture.relative_to(folder)}", picture.read_bytes()


def unpack_files(
    settings: GenerationSettings, files: Mapping[str, bytes], folder: Path
) -> GenerationSettings:
    """Write packed files into `folder`, and return settings that refer to them there."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return settings.with_paths(
        lambda path: folder / _TASK / path.name,
        settings.user_objects and folder / _OBJECTS / "objects.yaml",
        settings.randomization.texture_folder and folder / _TEXTURES,
    )


def modification_times_ns(settings: GenerationSettings) -> dict[str, int]:
    """Return when each file last changed, which is cheap enough to ask for every episode."""
    paths = [*settings.task_files, settings.user_objects]
    if settings.user_objects is not None:
        for entry in read_objects(settings.user_objects).objects:
            paths += mesh_sources(entry.mesh)
    paths += texture_files(settings.randomization.texture_folder)
    return {str(path): path.stat().st_mtime_ns for path in paths if path}


def fingerprinted(settings: GenerationSettings) -> GenerationSettings:
    """Replace each path with a checksum: files may move between runs, but not change."""
    sums = defaultdict[str, Any](hashlib.sha256)
    for name, content in packed_files(settings):
        kind = name.partition("/")[0]
        sums[name if kind == _TASK else kind].update(f"{name} {len(content)} ".encode() + content)
    found = {key: Path(f"sha256:{each.hexdigest()[:16]}") for key, each in sums.items()}
    return settings.with_paths(
        lambda path: found[f"{_TASK}/{path.name}"], found.get(_OBJECTS), found.get(_TEXTURES)
    )
