"""Add the packages of interfaces.yaml to a ROS prefix: `generate_interfaces.py PREFIX CC INCLUDE`.

This does by hand what CMake does in a real build: it runs rosidl's generators, which are pure
Python and so run natively, and compiles their output with CC against the Python headers in INCLUDE.
"""

import importlib
import json
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import yaml

SITE_PACKAGES = "lib/python3.12/site-packages"
USED_PACKAGES = [
    "action_msgs",
    "builtin_interfaces",
    "geometry_msgs",
    "lifecycle_msgs",
    "sensor_msgs",
    "service_msgs",
    "std_msgs",
    "trajectory_msgs",
    "unique_identifier_msgs",
]
STRUCTS, PYTHON = "rosidl_generator_c", "rosidl_generator_py"
FAST_DDS, INTROSPECTION = "rosidl_typesupport_fastrtps_c", "rosidl_typesupport_introspection_c"
DISPATCH = "rosidl_typesupport_c"


@dataclass(frozen=True)
class Package:
    name: str
    prefix: Path
    scratch: Path

    @property
    def share(self) -> Path:
        return self.prefix / "share" / self.name

    def output(self, generator: str) -> Path:
        if generator == "rosidl_generator_type_description":
            return self.share
        return self.scratch / generator / self.name


def definition(sections: list[list[str]]) -> str:
    """Return an interface file's text. An entry is one type, then the names that have it."""
    texts = []
    for section in sections:
        entries = [entry.split() for entry in section]
        texts.append("".join(f"{kind} {name}\n" for kind, *names in entries for name in names))
    return "---\n".join(texts)


def generate_sources(package: Package, interfaces: dict[str, list[list[str]]]) -> None:
    adapter = importlib.import_module("rosidl_adapter")
    files = []
    for name, sections in interfaces.items():
        file = Path(f"{name}.{name.partition('/')[0]}")
        (package.share / file.parent).mkdir(parents=True, exist_ok=True)
        (package.share / file).write_text(definition(sections))
        adapter.convert_to_idl(package.share, package.name, file, package.share)
        files.append(file)
    for generator, function, *arguments in [
        ("rosidl_generator_type_description", "generate_type_hash"),
        (STRUCTS, "generate_c"),
        (FAST_DDS, "generate_typesupport_fastrtps_c"),
        (INTROSPECTION, "generate_c"),
        (DISPATCH, "generate_c", [FAST_DDS, INTROSPECTION]),
        (PYTHON, "generate_py", [DISPATCH]),
    ]:
        settings = write_settings(package, generator, files)
        getattr(importlib.import_module(generator), function)(str(settings), *arguments)
        write_visibility_headers(package, generator)


def write_settings(package: Package, generator: str, files: list[Path]) -> Path:
    shares = package.prefix / "share"
    idls = [file.with_suffix(".idl") for file in files]
    settings = {
        "package_name": package.name,
        "output_dir": str(package.output(generator)),
        "template_dir": str(shares / generator / "resource"),
        "target_dependencies": [],
        "ros_interface_files": [str(package.share / file) for file in files],
        "idl_tuples": [f"{package.share}:{idl}" for idl in idls],
        "include_paths": [f"{used}:{shares / used}" for used in USED_PACKAGES],
        "type_description_tuples": [
            f"{idl}:{package.share / idl.with_suffix('.json')}" for idl in idls
        ],
    }
    path = package.scratch / "settings.json"
    path.write_text(json.dumps(settings))
    return path


def write_visibility_headers(package: Package, generator: str) -> None:
    for template in (package.prefix / "share" / generator / "resource").glob("*.h.in"):
        text = template.read_text().replace("@PROJECT_NAME_UPPER@", package.name.upper())
        header = package.output(generator) / "msg" / template.stem
        header.parent.mkdir(parents=True, exist_ok=True)
        header.write_text(text.replace("@PROJECT_NAME@", package.name))


def compile_sources(package: Package, compiler: str, python_headers: Path) -> None:
    headers, libraries = package.prefix / "include", package.prefix / "lib"
    folders = [headers, python_headers, package.prefix / SITE_PACKAGES / "numpy/core/include"]
    folders += [each for each in headers.iterdir() if (each / each.name).is_dir()]
    folders += package.scratch.iterdir()

    def link(target: Path, sources: list[Path], needs: list[str]) -> None:
        needs = [*needs, *(f"{used}__{STRUCTS}" for used in USED_PACKAGES)]
        command = [compiler, "-shared", "-fPIC", "-w", *(f"-I{each}" for each in folders)]
        command += [*sources, "-o", target, f"-L{libraries}", "-Wl,--as-needed"]
        command += [f"-l{name}" for name in [*needs, "rosidl_runtime_c", "rcutils", "stdc++"]]
        subprocess.run(command, check=True)

    structs = f"{package.name}__{STRUCTS}"
    for generator, needs in {
        STRUCTS: [],
        FAST_DDS: [structs, FAST_DDS, "rosidl_typesupport_fastrtps_cpp", "fastcdr"],
        INTROSPECTION: [structs, INTROSPECTION],
        DISPATCH: [structs, DISPATCH],
        PYTHON: [structs],
    }.items():
        link(
            libraries / f"lib{package.name}__{generator}.so",
            list(package.output(generator).glob("*/**/*.c*")),
            needs + [f"{used}__{generator}" for used in USED_PACKAGES],
        )
    module = package.prefix / SITE_PACKAGES / package.name
    shutil.copytree(package.output(PYTHON), module, ignore=shutil.ignore_patterns("*.c"))
    (module / "__init__.py").touch()
    link(
        module / f"{package.name}_s__{DISPATCH}.so",
        list(package.output(PYTHON).glob("*.c")),
        [f"{package.name}__{PYTHON}", f"{package.name}__{DISPATCH}", structs],
    )


def main(prefix: str, compiler: str, python_headers: str) -> None:
    sys.path.append(f"{prefix}/{SITE_PACKAGES}")  # Last, so that native NumPy and YAML win.
    packages = yaml.safe_load(Path(__file__).with_name("interfaces.yaml").read_text())
    for name, interfaces in packages.items():
        print(f"Building {name}", file=sys.stderr)
        with tempfile.TemporaryDirectory() as scratch:
            package = Package(name, Path(prefix), Path(scratch))
            generate_sources(package, interfaces)
            compile_sources(package, compiler, Path(python_headers))


if __name__ == "__main__":
    main(*sys.argv[1:])
