"""The built-in library: its size, its splits, and objects that stand as they are set down."""

from contextlib import closing

import numpy as np
import pytest

from franka_vla_core.errors import InputError
from franka_vla_core.pose import Pose, pose_distance
from franka_vla_core.rig import load_rig
from franka_vla_sim.appearance.looks import plain_looks
from franka_vla_sim.grasping.search import with_grasps
from franka_vla_sim.layout import Layout, Part
from franka_vla_sim.objects.library import sweet_home
from franka_vla_sim.objects.library.catalogue import built_in_objects
from franka_vla_sim.scenes import SceneSpec, build_scene
from franka_vla_sim.worlds import open_world

RIG = load_rig()
SEEN, NEW_OBJECTS, NEW_KINDS = map(built_in_objects, ("seen", "unseen-objects", "unseen-kinds"))
GENERATED = [each for each in (*SEEN, *NEW_OBJECTS, *NEW_KINDS) if not each.mesh]


def nouns(objects):
    return {each.noun for each in objects}


def test_it_has_over_700_distinct_objects_and_holds_out_objects_and_whole_kinds():
    assert len({each(None).shapes for each in GENERATED}) == len(GENERATED) >= 700
    assert len(nouns(SEEN)) >= 25
    assert nouns(NEW_OBJECTS) <= nouns(SEEN)
    assert not nouns(NEW_KINDS) & nouns(SEEN)
    assert built_in_objects("unseen") == (*NEW_OBJECTS, *NEW_KINDS)
    meshes = [each.mesh for each in (*SEEN, *NEW_OBJECTS, *NEW_KINDS) if each.mesh]
    assert len({mesh.read_bytes() for mesh in meshes}) == len(meshes)


@pytest.mark.parametrize("one", {e.noun: e for e in GENERATED}.values(), ids=lambda e: e.noun)
def test_each_kind_stays_where_it_is_put_and_can_be_held(one):
    item, place = with_grasps(one(None), RIG), Pose(translation=(0.5, 0, 0))
    assert item.found_grasps
    part = Part("thing", item.shapes, place, (1, 1, 1), mass_kg=item.mass_kg)
    with closing(open_world(RIG)) as world:
        world.reset(Layout(RIG.arm.home_rad, (part,)), plain_looks(RIG))
        for _ in range(30):
            world.step(np.array(RIG.arm.home_rad), np.zeros(7), False)
        moved = pose_distance(place.matrix, world.state().part_poses["thing"])
    assert np.less(moved, (0.002, 0.05)).all()
    if one.noun in ("mug", "cup", "small bowl", "flowerpot", "goblet"):
        assert item.interior.rim_m == pytest.approx(item.height_m, abs=0.002)


def test_a_task_asks_by_name_or_by_kind():
    stage = build_scene(SceneSpec(task=None, seed=0), RIG).stage
    assert stage.draw_named("Mugs").noun == "mug"
    assert {stage.draw_named("fruit").noun for _ in range(20)} == {"apple", "orange", "banana"}
    with pytest.raises(InputError, match=r"asks for a 'pear'.*apple, banana.*toy train, toys\.$"):
        stage.draw_named("pear")


def test_a_further_collection_is_never_drawn_unasked_and_names_its_package(monkeypatch, tmp_path):
    monkeypatch.setattr(sweet_home, "LIBRARIES", tmp_path)
    assert build_scene(SceneSpec(task="pick_place", seed=0), RIG).prompt
    with pytest.raises(InputError, match="apt-get install sweethome3d-furniture"):
        sweet_home.sweet_home_objects.__wrapped__()


@pytest.mark.skipif(not sweet_home.LIBRARIES.is_dir(), reason="sweethome3d-furniture is optional")
def test_a_piece_of_sweet_home_has_its_catalogue_size_and_its_colours():
    (cube,) = (e(None) for e in built_in_objects("sweethome3d") if e.noun == "puzzle cube")
    assert cube.has_own_colours
    assert cube.height_m == pytest.approx(0.058, abs=0.004)
