"""Standing a fixture where the arm can work it."""

from franka_vla_sim.objects.fixtures import Fixture
from franka_vla_sim.objects.shapes import at
from franka_vla_sim.tasks.stage import Prop, Stage

MAX_BEARING_RAD = 0.35


def place_fixture(stage: Stage, fixture: Fixture) -> tuple[Prop, Prop]:
    """Return its body and its moving part."""
    bearing = stage.random.uniform(-MAX_BEARING_RAD, MAX_BEARING_RAD)
    distance_m = stage.random.uniform(*fixture.distance_m)
    turn = stage.random.uniform(*fixture.turn_rad)
    pose = at(z=stage.rig.workspace.table_z_m, yaw=bearing) @ at(x=distance_m, yaw=turn)
    body = stage.add("body", fixture.body, pose)
    return body, stage.add(fixture.moving.noun, fixture.moving, pose @ fixture.body_T_moving)
