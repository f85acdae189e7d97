"""A user's mesh stands on the table at its true size, or is refused with the reason."""

import numpy as np
import pytest
import trimesh
import yaml

from franka_vla_core.errors import InputError
from franka_vla_sim.objects.loose import LOOSE
from franka_vla_sim.objects.shapes import at, corners
from franka_vla_sim.objects.user_objects import loose_kinds


def objects_file(folder, mesh, file="thing.obj", built_in=False, **fields):
    mesh.export(folder / file)
    entry = {"name": "soap", "mesh": file, **fields}
    (folder / "objects.yaml").write_text(yaml.dump({"built_in": built_in, "objects": [entry]}))
    return folder / "objects.yaml"


def item_of(*arguments, **fields):
    (kind,) = loose_kinds("seen", objects_file(*arguments, **fields))
    return kind(None)


@pytest.mark.parametrize(
    ("file", "extents", "fields"),
    [
        ("a.obj", (0.03, 0.08, 0.05), {}),
        ("a.STL", (30, 80, 50), {"units": "MM"}),
        ("a.stl", (6, 16, 10), {"units": "cm", "scale": 0.5}),
        ("a.obj", (0.03, 0.05, 0.08), {"up": "y"}),
        ("a.glb", (0.03, 0.05, 0.08), {}),
        ("a.glb", (0.03, 0.08, 0.05), {"up": "z"}),
    ],
)
def test_a_box_stands_upright_with_its_narrow_side_between_the_fingers(
    tmp_path, file, extents, fields
):
    far_from_origin = trimesh.creation.box(extents, at(*extents))
    points = corners(item_of(tmp_path, far_from_origin, file, **fields).shapes[0])
    np.testing.assert_allclose(points.min(axis=0), (-0.04, -0.015, 0), atol=1e-6)
    np.testing.assert_allclose(points.max(axis=0), (0.04, 0.015, 0.05), atol=1e-6)


def test_a_tilted_mesh_is_laid_on_its_nearest_face(tmp_path):
    tilted = trimesh.creation.box((0.08, 0.03, 0.05), at(yaw=0.4, pitch=0.3))
    shape = item_of(tmp_path, tilted).shapes[0]
    points = trimesh.transform_points(tilted.vertices, shape.pose.matrix)
    np.testing.assert_allclose(np.ptp(points, axis=0), (0.08, 0.03, 0.05), atol=1e-6)


def test_objects_join_the_built_in_ones_of_their_split(tmp_path):
    path = objects_file(tmp_path, trimesh.creation.box((0.04,) * 3), built_in=True, split="unseen")
    assert loose_kinds("seen", path) == LOOSE["seen"]
    assert loose_kinds("unseen", path)[len(LOOSE["unseen"])](None).noun == "soap"


@pytest.mark.parametrize(
    ("extents", "fields", "message"),
    [
        ((30, 80, 50), {}, "is 80 m long.*Did you mean 'units: mm'"),
        ((0.03, 0.08, 0.05), {"units": "mm"}, "Did you mean 'units: m'"),
        ((0.3, 0.3, 0.3), {}, "Set its units and scale"),
        ((0.09, 0.1, 0.05), {}, "0.09 m wide at its narrowest"),
        ((0.04, 0.1, 0.005), {}, "0.005 m high"),
        ((0.04,) * 3, {"mass_kg": 80}, "mass_kg"),
        ((0.04,) * 3, {"colour": "mauve"}, "use one of red"),
        ((0.04,) * 3, {"unit": "mm"}, "did you mean 'units'"),
        ((0.04,) * 3, {"split": "unseen"}, "has no seen object"),
    ],
)
def test_a_bad_object_is_refused(tmp_path, extents, fields, message):
    with pytest.raises(InputError, match=message):
        item_of(tmp_path, trimesh.creation.box(extents), **fields)


def test_an_entry_is_read_as_it_was_typed(tmp_path):
    (tmp_path / "meshes").mkdir()
    trimesh.creation.box((40,) * 3).export(tmp_path / "meshes/010.stl")
    (tmp_path / "objects.yaml").write_text(
        "built_in: no\nobjects:\n"
        "- {name: 010, mesh: meshes\\010.stl, scale: 1e-3, colour: Gray}\n"
        "- {name: no, mesh: meshes/010.stl, units: mm}"
    )
    items = [kind(None) for kind in loose_kinds("seen", tmp_path / "objects.yaml")]
    assert [(item.noun, item.colour) for item in items] == [("010", "grey"), ("no", None)]
    assert [item.height_m for item in items] == pytest.approx([0.04, 0.04])


def test_a_sphere_is_refused(tmp_path):
    with pytest.raises(InputError, match="would roll away"):
        item_of(tmp_path, trimesh.creation.icosphere(4, 0.025))


def test_a_missing_mesh_is_named(tmp_path):
    path = objects_file(tmp_path, trimesh.creation.box((0.04,) * 3))
    (tmp_path / "thing.obj").unlink()
    with pytest.raises(InputError, match=r"no mesh .*thing\.obj"):
        loose_kinds("seen", path)
