"""The user's task file, meshes and textures: identified by content, and packed to travel."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import yaml

from franka_vla_sim.objects.user_objects import read_objects
from franka_vla_sim.randomization import texture_files
from sim_datagen.settings import GenerationSettings

_TASK, _OBJECTS, _TEXTURES = "task", "user_objects", "texture_folder"


def packed_files(settings: GenerationSettings) -> Iterator[tuple[str, bytes]]:
    """Yield every file that the settings refer to, under a name without the user's path."""
    if settings.task_file is not None:
        yield f"{_TASK}/{settings.task_file.name}", settings.task_file.read_bytes()
    if settings.user_objects is not None:
        listing = read_objects(settings.user_objects).model_dump(mode="json")
        for number, entry in enumerate(listing["objects"]):
            mesh = Path(entry["mesh"])
            entry["mesh"] = f"{number}{mesh.suffix}"
            yield f"{_OBJECTS}/{entry['mesh']}", mesh.read_bytes()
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
        settings.task_file and folder / _TASK / settings.task_file.name,
        settings.user_objects and folder / _OBJECTS / "objects.yaml",
        settings.randomization.texture_folder and folder / _TEXTURES,
    )


def modification_times_ns(settings: GenerationSettings) -> dict[str, int]:
    """Return when each file last changed, which is cheap enough to ask for every episode."""
    paths = [settings.task_file, settings.user_objects]
    if settings.user_objects is not None:
        paths += [entry.mesh for entry in read_objects(settings.user_objects).objects]
    paths += texture_files(settings.randomization.texture_folder)
    return {str(path): path.stat().st_mtime_ns for path in paths if path}


def fingerprinted(settings: GenerationSettings) -> GenerationSettings:
    """Replace each path with a checksum: files may move between runs, but not change."""
    sums = {kind: hashlib.sha256() for kind in (_TASK, _OBJECTS, _TEXTURES)}
    for name, content in packed_files(settings):
        sums[name.partition("/")[0]].update(f"{name} {len(content)} ".encode() + content)
    task, objects, textures = (Path(f"sha256:{each.hexdigest()[:16]}") for each in sums.values())
    return settings.with_paths(
        settings.task_file and task,
        settings.user_objects and objects,
        settings.randomization.texture_folder and textures,
    )
