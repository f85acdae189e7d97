"""Put an object of your own into a task, and look at the scene.

    python examples/own_object.py

The mesh is made here, in place of your scan or CAD export. `generate`, `run` and `teleop` take the
same YAML file as --user-objects.
"""

from pathlib import Path
from tempfile import mkdtemp

import trimesh
from PIL import Image

from franka_vla_bringup import FrankaEnv

OBJECTS = """\
built_in: false
objects:
  - {name: spool, mesh: spool.stl, units: mm, mass_kg: 0.05, colour: orange}
"""

folder = Path(mkdtemp(prefix="own_object_"))
outline_mm = [(0, 0), (25, 0), (25, 8), (15, 8), (15, 42), (25, 42), (25, 50), (0, 50)]
trimesh.creation.revolve(outline_mm).export(folder / "spool.stl")
(folder / "objects.yaml").write_text(OBJECTS)

with FrankaEnv(task="pick_place", scene={"user_objects": folder / "objects.yaml"}) as env:
    observation, _info = env.reset(seed=0)
    Image.fromarray(env.render()).save(folder / "scene.png")
print(f"{observation['prompt']}: {folder / 'scene.png'}")
