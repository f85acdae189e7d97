import json

import cv2
import numpy as np
import pytest
import yaml
from synthetic_captures import CAMERA, LENS, camera_views, write_capture

from camera_calibration_tools.calibration import calibrate_folder
from camera_calibration_tools.lens_file import lens_path, read_lens, write_lens
from camera_calibration_tools.solving.solver import solve
from franka_vla_core.cameras.camera import Intrinsics
from franka_vla_core.errors import InputError
from franka_vla_core.pose import pose_distance
from franka_vla_core.rig import load_rig


def lens_with(model, *distortion):
    return Intrinsics(**LENS.model_dump() | {"distortion_model": model, "distortion": distortion})


USUAL = lens_with("plumb_bob", 0.1, -0.2, 1e-5, 0.002, 0)
RATIONAL = lens_with("rational_polynomial", 0.5, -2.6, 0.001, 0, 1.5, 0.1, -2.4, 1.4)
FISHEYE = lens_with("equidistant", -0.05, 0.03, -0.01, 0.002)
K = LENS.matrix.ravel().tolist()
SIZE = {"width": 640, "height": 480}


def ros_yaml(path, lens):
    write_lens(path, "any", lens)


def ros2_echo(path, lens):
    fields = {"distortion_model": lens.distortion_model, "d": list(lens.distortion), "k": K}
    message = yaml.safe_dump({"header": {"stamp": {"sec": 1}}, "roi": {"width": 0}} | SIZE | fields)
    path.write_text(f"{message}---\n{message}---\nheader: [")


def ros1_echo(path, lens):
    path.write_text(
        f'header: \n  seq: 08\nheight: 480\nwidth: 640\ndistortion_model: "{lens.distortion_model}"'
        f"\nD: {list(lens.distortion)}\nK: {K}\nbinning_x: 0\n---\n"
    )


def opencv(suffix):
    def write(path, lens):
        storage = cv2.FileStorage(suffix, cv2.FILE_STORAGE_WRITE | cv2.FILE_STORAGE_MEMORY)
        storage.write("image_width", 640)
        storage.write("image_height", 480)
        storage.write("fisheye_model", int(lens.is_fisheye))
        storage.write("camera_matrix", lens.matrix)
        storage.write("distortion_coefficients", np.array(lens.distortion)[:, None])
        path.write_text(storage.releaseAndGetString())

    return write


def kalibr(path, lens):
    def camera(topic, focal_px):
        return {
            "camera_model": "pinhole",
            "intrinsics": [focal_px, 602, 326, 236],
            "distortion_model": "equidistant" if lens.is_fisheye else "radtan",
            "distortion_coeffs": list(lens.distortion[:4]),
            "resolution": [640, 480],
            "rostopic": topic,
        }

    cameras = {"cam0": camera("/front_1/color", 500), "cam1": camera("/wrist/color", 600)}
    path.write_text(yaml.safe_dump(cameras))


def realsense_json(path, lens):
    model = "kannala_brandt4" if lens.is_fisheye else "inverse_brown_conrady"
    colour = SIZE | {"fx": 600, "fy": 602, "ppx": 326, "ppy": 236, "model": f"distortion.{model}"}
    colour["coeffs"] = [*lens.distortion, 0][:5]
    path.write_text(json.dumps({"depth": colour | {"fx": 380}, "color": colour}, indent="\t"))


def realsense_listing(path, lens):
    blocks = [
        f' Intrinsic of "{stream}" / {width}x480 / {{YUYV/RGB8}}\n  Width: \t{width}\n'
        f"  Height: \t480\n  PPX: \t326\n  PPY: \t236\n  Fx: \t{fx}\n  Fy: \t602\n"
        f"  Distortion: \tInverse Brown Conrady\n  Coeffs: \t{'  '.join(map(str, lens.distortion))}"
        "\n  FOV (deg): \t56 x 43\n\n"
        for stream, width, fx in [("Depth", 640, 380), ("Color", 848, 610), ("Color", 640, 600)]
    ]
    path.write_text("Device info:\n    Name : Intel RealSense D435\n\n" + "".join(blocks))


def ost(path, lens):
    path.write_text(
        "# oST version 5.0 parameters\n\n\n[image]\n\nwidth\n640\n\nheight\n480\n\n"
        "[narrow_stereo]\n\ncamera matrix\n600.0 0.0 326.0\n0.0 602.0 236.0\n0.0 0.0 1.0\n\n"
        f"distortion\n{' '.join(map(str, lens.distortion))}\n\nrectification\n1 0 0\n0 1 0\n0 0 1\n"
    )


def npz(path, lens):
    with path.open("wb") as file:
        np.savez(file, mtx=lens.matrix, dist=[lens.distortion], rvecs=np.zeros((300, 3)))


def open3d(path, lens):
    path.write_text(json.dumps(SIZE | {"intrinsic_matrix": lens.matrix.T.ravel().tolist()}))


def pasted_echo(path, lens):
    ros2_echo(path, lens)
    noise = "me@lab:~$ ros2 topic echo /info\nA message was lost!!!\n\ttotal count change:1\n"
    path.write_text(f"{noise}\ttotal count: 1---\n{path.read_text()}")


def binned_echo(path, lens):
    fields = {"distortion_model": lens.distortion_model, "d": list(lens.distortion)}
    fields |= {"width": 1400, "height": 1000, "k": [1200, 0, 712.5, 0, 1204, 492.5, 0, 0, 1]}
    roi = {"x_offset": 60, "y_offset": 20, "width": 1280, "height": 960, "do_rectify": True}
    path.write_text(yaml.safe_dump(fields | {"binning_x": 2, "binning_y": 2, "roi": roi}))


def orb_slam(path, lens):
    names = "k1 k2 k3 k4" if lens.is_fisheye else "k1 k2 p1 p2 k3"
    fields = {"type": "KannalaBrandt8" if lens.is_fisheye else "PinHole"} | SIZE
    fields |= {"fx": 600, "fy": 602, "cx": 326, "cy": 236}
    fields |= zip(names.split(), lens.distortion, strict=True)
    path.write_text("%YAML:1.0\n" + "".join(f"Camera.{k}: {v}\n" for k, v in fields.items()))


def own_script(path, lens):
    fields = {"fx": 600, "fy": 602, "cx": 326, "cy": 236, "coefficients": lens.distortion}
    path.write_text(json.dumps(fields | {"fisheye": lens.is_fisheye, "resolution": "640x480"}))


FORMS = [
    *((write, [USUAL, FISHEYE]) for write in (pasted_echo, binned_echo, orb_slam, own_script)),
    *((write, [USUAL, RATIONAL, FISHEYE]) for write in (ros_yaml, ros2_echo, ros1_echo)),
    *((opencv(suffix), [USUAL, RATIONAL, FISHEYE]) for suffix in (".yml", ".xml", ".json")),
    *((write, [USUAL, FISHEYE]) for write in (kalibr, realsense_json)),
    *((write, [USUAL, RATIONAL]) for write in (ost, npz)),
    (realsense_listing, [USUAL]),
    (open3d, [LENS]),
]


@pytest.mark.parametrize(("write", "lenses"), FORMS)
def test_each_tools_file_gives_the_same_lens(tmp_path, write, lenses):
    path = tmp_path / "camera.yaml"
    for lens in lenses:
        write(path, lens)
        assert read_lens(path, "wrist", (640, 480)) == lens
        if write is not npz:
            path.write_text(path.read_text(), encoding="utf-8-sig", newline="\r\n")
            assert read_lens(path, "wrist", (640, 480)) == lens


@pytest.mark.parametrize(
    ("write", "lens", "old", "new", "cause"),
    [
        (ost, FISHEYE, "", "", "four coefficients may be a fisheye's"),
        (kalibr, USUAL, "/wrist", "/hand", r"several lenses \(cam0, cam1\)"),
        (kalibr, USUAL, "pinhole", "omni", "'omni'"),
        (kalibr, USUAL, "radtan", "fov", "'fov'"),
        (ros1_echo, USUAL, "\nD:", "\nE:", "no distortion_coefficients"),
        (ros1_echo, USUAL, "\nD:", "\nD:\nE:", "distortion must be a list of numbers"),
        (ros1_echo, USUAL, "600.0, ", "", "camera matrix must be 9 numbers"),
        (ros1_echo, USUAL, "600.0", "0.0", "no calibrated lens"),
        (ros1_echo, USUAL, "-0.2", "nan", "distortion must be a list of numbers"),
        (ros1_echo, USUAL, "binning_x", "width", "appears twice"),
        (ros1_echo, USUAL, "0.1, -0.2, 1e-05, 0.002, 0.0", "0,1, -0,2, 0, 0, 0", "decimal point"),
        (ros1_echo, USUAL, "-0.2", "true", "distortion must be a list of numbers"),
        (ros1_echo, USUAL, "K: ", "K: !!python/object/apply:numpy.array ", "numpy.savez"),
        (binned_echo, USUAL, "x_offset: 60", "x_offset: 600", "do not fit its lens"),
        (orb_slam, FISHEYE, "Camera.type", "#", "four coefficients may be a fisheye's"),
        (own_script, USUAL, "coefficients", "lens_coefs", "no distortion_coefficients"),
        (opencv(".xml"), USUAL, "</opencv_storage>", "", "cannot be read"),
        (opencv(".xml"), USUAL, '"1.0"?>', '"1.0" encoding="ANSI"?>', "unknown encoding"),
        (open3d, LENS, "intrinsic_matrix", "rectified.0.fx", "depth imagers"),
        (open3d, LENS, "intrinsic_matrix", "other", "neither a camera matrix"),
    ],
)
def test_a_lens_that_could_be_misread_is_refused(tmp_path, write, lens, old, new, cause):
    path = tmp_path / "camera.yaml"
    write(path, lens)
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=rf"camera\.yaml.*{cause}"):
        read_lens(path, "wrist", (640, 480))


def test_a_lens_file_may_keep_its_tools_name(tmp_path):
    with pytest.raises(InputError, match=r"has no camera\.yaml"):
        lens_path(tmp_path)
    for name in ["ost.txt", "camera.json", "run-camchain.yaml", "camera.yaml"]:
        (tmp_path / name).touch()
        assert lens_path(tmp_path).name == name
    (tmp_path / "camera.yaml").rename(tmp_path / "ost.yaml")
    with pytest.raises(InputError, match=r"ost\.yaml, run-camchain\.yaml"):
        lens_path(tmp_path)


@pytest.mark.parametrize("lens", [RATIONAL, FISHEYE], ids=["rational", "fisheye"])
def test_a_wide_lens_goes_from_the_pictures_to_the_rig(tmp_path, lens):
    capture = write_capture(tmp_path / "capture", "wrist", "eye_in_hand", count=8, lens=lens)
    calibrate_folder(capture, tmp_path / "extrinsics.yaml")
    wrist = load_rig(overrides={"extrinsics": tmp_path / "extrinsics.yaml"}).cameras["wrist"]
    assert wrist.intrinsics == lens
    assert pose_distance(wrist.pose.matrix, CAMERA["eye_in_hand"])[0] < 0.0005


@pytest.mark.parametrize("lens", [RATIONAL, FISHEYE], ids=["rational", "fisheye"])
def test_a_nominal_wide_lens_is_refined_and_a_wrong_one_refused(lens):
    camera = camera_views("eye_in_hand", count=12, lens=lens, noise=0.1)

    def stated(fx):
        nominal = lens.model_copy(update={"fx": fx, "fy": fx})
        return type(camera)(**vars(camera) | {"lens": nominal})

    found = solve([stated(620)], refine=True)[0].placement.lens
    np.testing.assert_allclose(found.matrix, lens.matrix, atol=1)
    assert found.distortion_model == lens.distortion_model
    with pytest.raises(InputError, match="another resolution or camera"):
        solve([stated(1200)])
