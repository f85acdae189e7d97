"""The notations that lenses are saved in, each read as nested dicts and lists."""

import codecs
import io
import re
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np

from franka_vla_core.errors import InputError
from franka_vla_core.support.yaml_files import parse_yaml

MAX_BYTES = 1_000_000
"""OpenCV's samples save every corner of every view beside the lens."""
_MAX_ARRAY_BYTES = 1024
_OST_HEADING = re.compile(rb"^[ \t]*\[image\][ \t\r]*$", re.MULTILINE)
_OST_ENTRY = re.compile(r"^[ \t]*([a-z][a-z _]*)\t*\n([-+.\deE\s]+)$", re.MULTILINE)
_REALSENSE_PROFILE = "Intrinsic of "
_PICKLE_OR_NPY = (b"\x80", b"\x93NUMPY")
_NOT_YAML = re.compile(
    rb"^%YAML:.*|!!(opencv-|python/tuple)\S*"
    rb"|^\S*\$ ros.*|^A message was lost!!!|^\ttotal count.*",
    re.MULTILINE,
)


def read_tree(path: Path) -> dict[str, Any]:
    """Return what the file holds. Its content tells the notation, whatever its name is."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is larger than {MAX_BYTES} bytes. Is it the right file?")
    try:
        return _parsed(content.removeprefix(codecs.BOM_UTF8), path)
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except InputError:
        raise
    except Exception as error:  # A damaged archive or XML file can raise nearly anything.
        raise InputError(f"{path} cannot be read ({error}). Save the lens again.") from error


def _parsed(content: bytes, path: Path) -> dict[str, Any]:
    if content.startswith(b"PK\x03\x04"):
        return _npz(content)
    if content.lstrip().startswith(b"<"):
        return {each.tag: _xml(each) for each in ElementTree.fromstring(content.strip())}
    if _OST_HEADING.search(content):
        return _ost(content.decode().replace("\r", ""))
    if _REALSENSE_PROFILE.encode() in content:
        return _realsense_listing(content.decode())
    if content.startswith(_PICKLE_OR_NPY) or b"!!python/object/apply:numpy" in content:
        raise InputError(
            f"{path} holds pickled or unnamed arrays, which are not read. Save the lens with "
            "`numpy.savez('camera.npz', mtx=mtx, dist=dist)`, and remove this file."
        )
    return parse_yaml(_plain_yaml(content), path, MAX_BYTES)


def _plain_yaml(content: bytes) -> bytes:
    """Return the first document, without what OpenCV, Python and a terminal add to YAML."""
    if content.lstrip().startswith(b"{"):  # YAML reads JSON too, but for its tabs.
        return content.replace(b"\t", b" ")
    content = _NOT_YAML.sub(b"", content)
    # `ros2 topic echo` writes a document for each message, and Ctrl-C may cut the last.
    first_key = re.search(rb"(?m)^\w.*:", content)
    end = content.find(b"\n---", first_key.end()) if first_key else -1
    return content if end < 0 else content[:end]


def _npz(content: bytes) -> dict[str, Any]:
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        entries = zip(archive.files, archive.zip.infolist(), strict=True)
        small = [name for name, entry in entries if entry.file_size <= _MAX_ARRAY_BYTES]
        return {name: np.asarray(archive[name]).tolist() for name in small}


def _xml(element: ElementTree.Element) -> object:
    return {each.tag: _xml(each) for each in element} if len(element) else element.text or ""


def _ost(text: str) -> dict[str, Any]:
    """ROS's `ost.txt`: the size under `[image]`, then the lens under the camera's name."""
    parts = re.split(r"^[ \t]*\[(.+)\][ \t]*$", text, flags=re.MULTILINE)
    size: dict[str, str] = {}
    cameras = {}
    for name, body in zip(parts[1::2], parts[2::2], strict=True):
        if name == "image":
            size = dict(_OST_ENTRY.findall(body))
        else:
            cameras[name] = size | dict(_OST_ENTRY.findall(body))
    return cameras


def _realsense_listing(text: str) -> dict[str, Any]:
    """What `rs-enumerate-devices -c` prints: a block for each stream and resolution."""
    profiles: dict[str, Any] = {}
    for block in text.split(_REALSENSE_PROFILE)[1:]:
        stream, size = (part.strip('" \t') for part in block.split("/")[:2])
        lines = re.findall(r"^[ \t]*(\w+):[ \t]*(.*\S)", block.split("Extrinsic")[0], re.MULTILINE)
        profiles[f"{stream} {size} ({len(profiles) + 1})"] = dict(lines)
    return profiles
