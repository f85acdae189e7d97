"""A capture's lens: read from the files of common tools, and written as ROS's `camera.yaml`."""

import re
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import yaml
from numpy.typing import ArrayLike

from camera_calibration_tools.lens_syntax import read_tree
from franka_vla_core.cameras.camera import Intrinsics
from franka_vla_core.cameras.ros_images import ROI_FIELDS, cropped_and_binned, distortion_fields
from franka_vla_core.errors import InputError
from franka_vla_core.support.documents import validated
from franka_vla_core.support.output import write_atomically

LENS = "camera.yaml"
_OTHER_NAMES = re.compile(r"camera|camchain|intrinsic|calib|lens|realsense|^ost\.", re.IGNORECASE)
_SUFFIXES = (".yaml", ".yml", ".json", ".xml", ".npz", ".txt", ".ini")
"""Tools that write one lens twice say more in the earlier of these."""
_MAX_DEPTH = 3
_MAX_NUMBERS = 100

# What the tools call each thing, in lower case and without punctuation.
_MATRIX = ("cameramatrix", "cammatrix", "k", "mtx", "intrinsicmatrix", "matrix", "intrinsics")
_COEFFICIENTS = (
    *("distortioncoefficients", "distortioncoeffs", "distcoeffs", "distcoeff", "coeffs"),
    *("distcoefs", "distcoef", "distortionparameters", "coefficients", "d", "dist", "distortion"),
)
_IMPLY_DISTORTION = re.compile(r"^(cam(era)?matrix|mtx|k|dist)|distortion|radial|coef")
"""Beside such a name, coefficients that were not found are missing rather than zero."""
_COEFFICIENT_NAMES = ("k1", "k2", "p1", "p2", "k3", "k4", "k5", "k6")
_SIZE = ("resolution", "imagesize", "cameraresolution", "dim")
_MODEL = ("distortionmodel", "model", "distortion")
_FISHEYE_FLAGS = ("fisheyemodel", "fisheye", "isfisheye")
_CAMERA_KIND = ("cameramodel", "modeltype", "cameratype", "type")
_ROS_MODELS = {
    "radialtangential": "plumb_bob",
    "radtan": "plumb_bob",
    "equi": "equidistant",
    "kannalabrandt4": "equidistant",
    # librealsense projects all three as plumb_bob, but for the order of two tiny terms.
    **{f"{kind}brownconrady": "plumb_bob" for kind in ("", "modified", "inverse")},
}

type _Fields = dict[str, Any]


def lens_path(folder: Path) -> Path:
    """Return `camera.yaml`, or else the one file in the folder that is named like a lens."""
    if (folder / LENS).exists():
        return folder / LENS
    named = sorted(path for path in folder.iterdir() if _OTHER_NAMES.search(path.name))
    for suffix in _SUFFIXES:
        found = [path for path in named if path.suffix.lower() == suffix and path.name[0] != "."]
        if len(found) > 1:
            names = ", ".join(path.name for path in found)
            raise InputError(f"{folder} holds {names}. Rename the camera's lens file to {LENS}.")
        if found:
            return found[0]
    raise InputError(
        f"{folder} has no {LENS}. Save the camera's lens there, for example with "
        f"`ros2 topic echo --once CAMERA_INFO_TOPIC > {LENS}`."
    )


def read_lens(path: Path, camera: str, size: tuple[int, int] | None) -> Intrinsics:
    """Return the lens in a file of ROS, OpenCV, Kalibr, RealSense, ORB-SLAM or Open3D.

    The camera's name and its pictures' (width, height) choose among several lenses. The size also
    stands in for one that the file does not give.
    """
    tree = read_tree(path)
    try:
        lens = _lens(_chosen(dict(_lens_sections(tree, "", set())), tree, camera, size), size)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return validated(Intrinsics, lens, f"{path} describes no calibrated lens")


def write_lens(path: Path, name: str, lens: Intrinsics) -> None:
    data = {
        "image_width": lens.width,
        "image_height": lens.height,
        "camera_name": name,
        "camera_matrix": _matrix(lens.matrix),
        "distortion_model": lens.distortion_model,
        "distortion_coefficients": _matrix([lens.distortion]),
        "rectification_matrix": _matrix(np.eye(3)),
        "projection_matrix": _matrix(lens.matrix @ np.eye(3, 4)),
    }
    write_atomically(path, yaml.safe_dump(data, sort_keys=False, default_flow_style=None))


def _matrix(values: ArrayLike) -> dict[str, object]:
    matrix = np.asarray(values)
    return {"rows": matrix.shape[0], "cols": matrix.shape[1], "data": matrix.ravel().tolist()}


def _plain(name: object) -> str:
    return re.sub(r"[^a-z0-9]", "", str(name).lower())


def _lens_sections(
    section: Mapping[str, Any], place: str, seen: set[int], outer: _Fields | None = None
) -> Iterator[tuple[str, _Fields]]:
    """Yield the place and the fields of each lens. A lens inherits the fields around it."""
    prefix = "" if "Camera2.fx" in section else r"^Camera1?\."  # ORB-SLAM's, unless it is stereo
    fields = {_plain(re.sub(prefix, "", key)): value for key, value in section.items()}
    matrix = fields.get(_key(fields, _MATRIX))
    is_section = isinstance(matrix, Mapping) and "data" not in matrix
    if "fx" in fields or (matrix is not None and not is_section):
        yield place.strip("/"), (outer or {}) | fields
    elif place.count("/") < _MAX_DEPTH:
        for key, value in section.items():
            if isinstance(value, Mapping) and id(value) not in seen:
                seen.add(id(value))
                yield from _lens_sections(value, f"{place}/{key}", seen, fields)


def _chosen(
    lenses: dict[str, _Fields], tree: _Fields, camera: str, size: tuple[int, int] | None
) -> _Fields:
    if "rectified.0.fx" in tree:
        raise InputError(
            "this table of the RealSense Viewer describes the depth imagers, not the colour "
            f"camera. Save the output of `rs-enumerate-devices -c` as {LENS}."
        )
    if not lenses:
        raise InputError(
            "it has neither a camera matrix (camera_matrix or K) nor fx, fy, cx and cy. Give a "
            "lens file of ROS, OpenCV, Kalibr or RealSense."
        )
    words = {place: f"{place}/{each.get('rostopic', '')}".lower() for place, each in lenses.items()}
    clues = [
        [place for place in lenses if camera.lower() in words[place]],
        [place for place in lenses if re.search("colou?r|rgb", words[place])],
        [place for place, fields in lenses.items() if _size(fields) == size],
    ]
    places = list(lenses)
    for fitting in clues:
        places = [place for place in places if place in fitting] or places
    if any(lenses[place] != lenses[places[0]] for place in places):
        raise InputError(
            f"it holds several lenses ({', '.join(places[:6])}). "
            "Keep only that of the camera that took the images."
        )
    return lenses[places[0]]


def _lens(fields: _Fields, size: tuple[int, int] | None) -> _Fields:
    projection = str(fields.get("cameramodel", ""))
    if projection in ("omni", "ds", "eucm"):
        raise InputError(
            f"Kalibr's camera model '{projection}' has no counterpart in ROS. "
            "Calibrate the lens as pinhole-radtan or pinhole-equi."
        )
    stated = _size(fields) or size
    if stated is None:
        raise InputError("it gives no image size. Add image_width and image_height.")
    lens = dict(zip(("fx", "fy", "cx", "cy"), _pinhole(fields), strict=True))
    lens |= {"width": stated[0], "height": stated[1]} | _distortion(fields)
    # OpenCV's `roi` is a list, and tells of the undistorted picture.
    region = fields["roi"] if isinstance(fields.get("roi"), Mapping) else {}
    roi = _numbers_or_zeros(region, ROI_FIELDS)
    return cropped_and_binned(lens, roi, _numbers_or_zeros(fields, ("binningx", "binningy")), size)


def _size(fields: _Fields) -> tuple[float, ...] | None:
    for prefix in ("image", ""):
        if f"{prefix}width" in fields:
            return tuple(_numbers(fields, prefix + side, 1)[0] for side in ("width", "height"))
    key = _key(fields, _SIZE)
    if isinstance(value := fields.get(key), Mapping) and "width" in value:
        return _size(dict(value))
    if isinstance(value, str):
        fields = {key: value.replace("x", " ")}
    return tuple(_numbers(fields, key, 2)) if key else None


def _pinhole(fields: _Fields) -> list[float]:
    if "fx" in fields:
        keys = ("fx", "fy", "ppx", "ppy") if "ppx" in fields else ("fx", "fy", "cx", "cy")
        return [_numbers(fields, key, 1)[0] for key in keys]
    key = _key(fields, _MATRIX)
    if key == "intrinsics" and len(kalibr := _numbers(fields, key)) == 4:
        return kalibr
    matrix = np.reshape(_numbers(fields, key, 9), (3, 3))
    if not matrix[:2, 2].any():  # Open3D and MATLAB list it by columns.
        matrix = matrix.T
    return [float(matrix[place]) for place in [(0, 0), (1, 1), (0, 2), (1, 2)]]


def _distortion(fields: _Fields) -> _Fields:
    key = _key(fields, _COEFFICIENTS)
    named = _key({name: value for name, value in fields.items() if name != key}, _MODEL)
    if isinstance(fields.get(key), Mapping) and "k1" in fields[key]:
        fields, key = fields | fields[key], ""
    model = str(fields.get(named) or "").strip()
    model = _ROS_MODELS.get(_plain(model).removeprefix("distortion"), model)
    is_flagged = _plain(fields.get(_key(fields, _FISHEYE_FLAGS))) in ("1", "true", "yes")
    kind = _plain(fields.get(_key(fields, _CAMERA_KIND)))
    if is_flagged or (not model and re.search("fisheye|kannala|equidistant", kind)):
        model = "equidistant"
    if key:
        coefficients = _numbers(fields, key)
    elif "k1" in fields:
        is_fisheye = distortion_fields(model, [])["distortion_model"] == "equidistant"
        may_be_fisheye = not model and "k4" in fields and "k5" not in fields and "p1" not in fields
        names = ("k1", "k2", "k3", "k4") if is_fisheye or may_be_fisheye else _COEFFICIENT_NAMES
        coefficients = _numbers_or_zeros(fields, names)
    elif _plain(model) != "none" and any(map(_IMPLY_DISTORTION.search, fields)):
        raise InputError(
            "it has no distortion_coefficients. Add them, as zeros if the lens has no distortion."
        )
    else:
        coefficients = []
    # Without a model, ROS's own reader takes its layout for plumb_bob.
    is_plumb_bob = _key(fields, _FISHEYE_FLAGS) or _is_ros_matrix(fields.get(key))
    if not model and not is_plumb_bob and len(coefficients) == 4 and any(coefficients):
        raise InputError(
            "four coefficients may be a fisheye's k1 to k4, or k1, k2, p1 and p2. For a fisheye, "
            "add distortion_model: equidistant, or use ROS's ost.yaml. Otherwise add a fifth, 0."
        )
    return distortion_fields(model or "plumb_bob", coefficients)


def _is_ros_matrix(value: object) -> bool:
    return isinstance(value, Mapping) and "data" in value and "dt" not in value


def _key(fields: _Fields, names: tuple[str, ...]) -> str:
    return next((name for name in names if name in fields), "")


def _numbers(fields: _Fields, key: str, count: int | None = None) -> list[float]:
    """Read a number, a list, rows of numbers, or a matrix with its numbers under `data`."""
    value: Any = fields.get(key)
    if isinstance(value, Mapping):
        value = value.get("data")
    rows = value.split() if isinstance(value, str) and value else value
    cells = (
        cell
        for row in (rows if isinstance(rows, list) else [rows])
        for cell in (row if isinstance(row, list) else [row])
    )
    try:
        numbers = [float(str(cell)) for cell in islice(cells, _MAX_NUMBERS)]  # true is not 1
    except ValueError:
        numbers = [np.nan]
    if not np.isfinite(numbers).all() or count not in (None, len(numbers)):
        wanted = {None: "a list of numbers", 1: "a number"}.get(count, f"{count} numbers")
        raise InputError(f"its {_spelled(key)} must be {wanted}. Correct it.")
    return numbers


def _numbers_or_zeros(fields: _Fields, keys: tuple[str, ...]) -> list[float]:
    return [_numbers(fields, key, 1)[0] if key in fields else 0.0 for key in keys]


def _spelled(key: str) -> str:
    if key in _MATRIX:
        return "camera matrix"
    return "distortion" if key in _COEFFICIENTS else key.replace("image", "image ")
