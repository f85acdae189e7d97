"""A local worker process. It reads a recipe, then one order a line, and answers each on a line."""

import json
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from franka_vla_core.errors import FrankaVlaError
from franka_vla_sim.worlds import open_world
from sim_datagen.planning.planners import open_planner
from sim_datagen.production import produce_episode
from sim_datagen.recipe import Recipe


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a user's task may print
    lines: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_read_until_the_parent_is_gone, args=[lines], daemon=True).start()
    try:
        recipe = Recipe.model_validate_json(lines.get())
        planner = open_planner(recipe.rig, recipe.settings.planner)
        world = open_world(recipe.rig, recipe.settings.image_size, recipe.settings.world)
        while True:
            index, folder = json.loads(lines.get())
            produce_episode(recipe, world, index, Path(folder), planner=planner)
            print(json.dumps({}), file=answers, flush=True)
    except (FrankaVlaError, OSError) as error:
        number = error.errno if isinstance(error, OSError) else None
        print(json.dumps({"error": str(error), "errno": number}), file=answers, flush=True)
        threading.Event().wait()


def _read_until_the_parent_is_gone(lines: SimpleQueue[str]) -> None:
    """The pipe closes however the parent ends, SIGKILL included, so no worker outlives it."""
    for line in sys.stdin:
        lines.put(line)
    os._exit(0)


if __name__ == "__main__":
    main()
