"""A local worker process. It reads a recipe, then one order a line, and answers each on a line."""

import faulthandler
import json
import os
import sys
import threading
from pathlib import Path
from queue import SimpleQueue

from franka_vla_core.errors import FrankaVlaError
from franka_vla_sim.worlds import open_world
from sim_datagen.deaths import is_death, watchdog
from sim_datagen.planning.planners import open_planner
from sim_datagen.production import produce_episode
from sim_datagen.recipe import Recipe


def main() -> None:
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a user's task may print
    faulthandler.enable()
    lines: SimpleQueue[str] = SimpleQueue()
    threading.Thread(target=_read_until_the_parent_is_gone, args=[lines], daemon=True).start()
    recipe = Recipe.model_validate_json(lines.get())
    try:
        planner = open_planner(recipe.rig, recipe.settings.planner)
        world = open_world(recipe.rig, recipe.settings.image_size, recipe.settings.world)
        while True:
            index, folder = json.loads(lines.get())
            # A worker before this one may have died between staging the episode and saying so.
            if not Path(folder).exists():
                with watchdog() as feed:
                    produce_episode(recipe, world, index, Path(folder), None, planner, feed)
            print(json.dumps({}), file=answers, flush=True)
    except (FrankaVlaError, OSError) as error:
        number = error.errno if isinstance(error, OSError) else None
        died = is_death(error, recipe.settings.world)
        answer = {"error": str(error), "errno": number, "died": died}
        print(json.dumps(answer), file=answers, flush=True)
        threading.Event().wait()


def _read_until_the_parent_is_gone(lines: SimpleQueue[str]) -> None:
    """The pipe closes however the parent ends, SIGKILL included, so no worker outlives it."""
    for line in sys.stdin:
        lines.put(line)
    os._exit(0)


if __name__ == "__main__":
    main()
