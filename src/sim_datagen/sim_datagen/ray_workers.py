"""Producing episodes on a Ray cluster. Files travel through Ray, so no disk is shared."""

import ipaddress
import math
import os
import socket
import tempfile
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from franka_vla_core.errors import Fault, FrankaVlaError, InputError
from franka_vla_core.rig import Rig
from franka_vla_data import staging
from franka_vla_sim.world import World
from franka_vla_sim.worlds import WorldName, open_world
from sim_datagen.deaths import Deaths, is_death, watchdog
from sim_datagen.local_workers import Order, thread_limits
from sim_datagen.planning.planner import Planner
from sim_datagen.planning.planners import PlannerName, open_planner
from sim_datagen.production import produce_episode
from sim_datagen.recipe import Recipe
from sim_datagen.user_files import packed_files, unpack_files

_CONNECT_TIMEOUT_S = 10
_START = "Start a cluster with `ray start`, and run this command on one of its nodes."
_CONTINUE = "No finished episode is lost: the same command continues."


@contextmanager
def ray_cluster(address: str) -> Iterator[Any]:
    """Yield the `ray` module, connected to a running cluster."""
    # Ray reads these when it is imported.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
    if address != "auto" and _answers_on_loopback(address):
        # Otherwise Ray routes a socket to a public address, to learn this machine's own.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError("--ray needs Ray. In a clone, run: pip install '.[ray]'") from error
    try:
        ray.init(address, logging_level="ERROR", runtime_env={"env_vars": thread_limits()})
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot use a Ray cluster at {address} ({cause}). {_START}") from error
    try:
        yield ray
    finally:
        ray.shutdown()


def produce_on_ray(
    ray: Any, recipe: Recipe, orders: Sequence[Order], workers: int | None
) -> Generator[None]:
    """Yield whenever one more episode is staged here. A dead worker's is made again."""
    gpus = gpu_share(ray.cluster_resources(), workers) if recipe.settings.needs_gpu else 0
    # Without max_calls=0, Ray would start a GPU's worker anew for each episode.
    # Its own retries would be silent, and endless for a worker that runs out of memory.
    produce = ray.remote(num_cpus=1, num_gpus=gpus, max_calls=0, max_retries=0)(_produce_remotely)
    text, files = recipe.model_dump_json(), ray.put(dict(packed_files(recipe.settings)))
    waiting, running = iter(orders), dict[Any, Order]()
    deaths = Deaths()
    try:
        while True:
            # More than the cluster can start, so that one which scales itself grows.
            limit = workers or 2 * int(ray.cluster_resources().get("CPU", 0)) + 1
            for index, folder in islice(waiting, max(limit - len(running), 0)):
                running[produce.remote(text, files, index)] = index, folder
            if not running:
                return
            [finished], _ = ray.wait(list(running), fetch_local=False)
            index, folder = running.pop(finished)
            try:
                episode = ray.get(finished)
            except ray.exceptions.RayError as error:
                if not (death := _cause_of_death(ray.exceptions, error, recipe.settings.world)):
                    raise
                deaths.count(index, death)
                running[produce.remote(text, files, index)] = index, folder
                continue
            _stage(episode, folder)
            yield
    except ray.exceptions.RayError as error:
        cause = getattr(error, "cause", error)
        if isinstance(cause, FrankaVlaError):
            raise FrankaVlaError(str(cause)) from error
        last_line = str(cause).strip().rpartition("\n")[2]
        raise FrankaVlaError(
            f"A Ray worker failed ({last_line}). Every node needs this version of franka-vla, and "
            f"room in its temporary folder. {_CONTINUE}"
        ) from error


def gpu_share(resources: Mapping[str, float], workers: int | None) -> float:
    """Return how much of a GPU a worker claims: all, unless there are more workers than GPUs."""
    gpus = resources.get("GPU", 0)
    if not gpus:
        raise InputError(
            "Isaac Sim and cuRobo need a GPU, and the Ray cluster has none. Add a node with one."
        )
    return 1 / math.ceil((workers or gpus) / gpus)


def _cause_of_death(errors: Any, error: Exception, world: WorldName) -> str | None:
    """Return None for an error that the worker survived. `errors` is Ray's module of them."""
    deaths = (
        errors.WorkerCrashedError,
        errors.OutOfMemoryError,
        errors.NodeDiedError,
        errors.LocalRayletDiedError,
        errors.ObjectLostError,
    )
    if isinstance(error, deaths):
        return f"Ray's {type(error).__name__}"
    cause = getattr(error, "cause", None)
    return str(cause) if is_death(cause, world) else None


def _answers_on_loopback(address: str) -> bool:
    """Refuse an address where nothing listens, which Ray would go on trying for many minutes."""
    try:
        parts = urlsplit(address if "://" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError("no port")
        with socket.create_connection((parts.hostname, parts.port), _CONNECT_TIMEOUT_S) as link:
            return ipaddress.ip_address(link.getpeername()[0]).is_loopback
    except ValueError:
        raise InputError(
            f"'{address}' is not a Ray address. Give HOST:PORT, ray://HOST:PORT or auto; "
            "for workers on this machine, leave --ray out."
        ) from None
    except OSError as error:
        raise InputError(f"Nothing answers at {address} ({error}). {_START}") from error


def _stage(episode: Mapping[str, bytes], folder: Path) -> None:
    with staging.scratch_folder(folder) as scratch:
        for name, content in episode.items():
            (scratch / Path(name).name).write_bytes(content)
        staging.publish(scratch, folder)


def _produce_remotely(text: str, files: Mapping[str, bytes], index: int) -> dict[str, bytes]:
    recipe = Recipe.model_validate_json(text)
    rig, settings = recipe.rig.model_dump_json(), recipe.settings
    world, planner = _back_ends(rig, settings.image_size, settings.world, settings.planner)
    with tempfile.TemporaryDirectory(prefix="franka-vla-") as temporary:
        local = unpack_files(settings, files, Path(temporary))
        episode = Path(temporary) / "episode"
        try:
            with watchdog() as feed:
                produce_episode(recipe, world, index, episode, local, planner, feed)
        except Fault:  # the next episode in this process gets a new world
            _back_ends.cache_clear()
            world.close()
            raise
        return {path.name: path.read_bytes() for path in episode.iterdir()}


@lru_cache(maxsize=1)
def _back_ends(
    rig_json: str, image_size: tuple[int, int] | None, world: WorldName, planner: PlannerName
) -> tuple[World, Planner]:
    """Ray reuses its worker processes, and each keeps its world and its planner."""
    rig = Rig.model_validate_json(rig_json)
    return open_world(rig, image_size, world), open_planner(rig, planner)
