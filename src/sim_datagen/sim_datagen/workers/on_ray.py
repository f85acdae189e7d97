"""A pool on a Ray cluster. Files travel through Ray, so no disk is shared."""

import ipaddress
import math
import os
import signal
import socket
import sys
import tempfile
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from franka_vla_core.errors import FrankaVlaError, InputError
from franka_vla_core.support.child_process import ProcessEnded
from franka_vla_core.transport.server_address import is_loopback, server_host
from franka_vla_data import staging
from franka_vla_sim.worlds import WARP_ON_CPU
from sim_datagen.user_files import UserFiles
from sim_datagen.workers.pool import (
    MAX_WORKERS_ON_A_GPU,
    THREAD_LIMITS,
    Death,
    Workload,
    run_in_worker,
)

_CONNECT_TIMEOUT_S = 10
_START = "Start a cluster with `ray start`, and run this command on one of its nodes."
_DEATHS = (
    "WorkerCrashedError",
    "OutOfMemoryError",
    "NodeDiedError",
    "LocalRayletDiedError",
    "ObjectLostError",
    "RayActorError",
)


class RayPool[Request, Result]:
    """A `Pool` on the running cluster at `address`.

    A request is small enough for Ray to send it from memory to memory, so it may hold an API key.
    """

    def __init__(
        self, workload: Workload[Request, Result], workers: int | None, address: str
    ) -> None:
        self._ray = ray = _connected(address)
        self._workers = workers
        self._running: dict[Any, tuple[Request, Path | None]] = {}
        self._waiting: deque[tuple[Request, Path | None]] = deque()
        with ExitStack() as cleanup:
            cleanup.callback(ray.shutdown)
            needs = {"num_cpus": 1, "resources": placement(ray.nodes(), workload.servers)}
            self._actors = None
            resources = ray.cluster_resources()
            if is_shared := workload.gpu_use == "shared" and resources.get("GPU"):
                most = min(resources["CPU"], resources["GPU"] * MAX_WORKERS_ON_A_GPU)
                workers = workers or math.ceil(most)
            elif workload.gpu_use == "shared":
                print(WARP_ON_CPU, file=sys.stderr, flush=True)
            if is_shared or workload.gpu_use == "needed":
                needs["num_gpus"] = share = gpu_share(resources, workers)
                self._workers = workers or round(resources["GPU"] / share)
                self._actors = _Actors(ray.remote(**needs)(_GpuWorker), self._workers)
            # Ray's retries are silent, and endless for a worker that lacks memory.
            self._run = ray.remote(**needs, max_retries=0)(_run_remotely)
            self._shared = workload.setup, workload.files, ray.put(dict(workload.files.packed()))
            self._cleanup = cleanup.pop_all()

    @property
    def has_room(self) -> bool:
        # More than the cluster can start, so that one which scales itself grows.
        limit = self._workers or 2 * int(self._ray.cluster_resources().get("CPU", 0)) + 1
        return len(self._running) + len(self._waiting) < limit

    @property
    def is_busy(self) -> bool:
        return bool(self._running or self._waiting)

    def submit(self, request: Request, out: Path | None = None) -> None:
        self._waiting.append((request, out))
        self._start_waiting()

    def finished(self, timeout_s: float | None = None) -> list[tuple[Request, Result | Death]]:
        awaited = [*self._running, *(self._actors.starting if self._actors else ())]
        ready, _ = self._ray.wait(awaited, timeout=timeout_s, fetch_local=False)
        results = [self._collect(each) for each in ready if each in self._running]
        if self._actors:
            self._actors.release(ready, is_lost=any(isinstance(end, Death) for _, end in results))
        self._start_waiting()
        return results

    def _start_waiting(self) -> None:
        while self._waiting:
            request, out = self._waiting[0]
            arguments = (*self._shared, request, out is not None)
            task = self._actors.run(arguments) if self._actors else self._run.remote(*arguments)
            if task is None:
                return
            self._running[task] = self._waiting.popleft()

    def close(self) -> None:
        self._cleanup.close()

    def _collect(self, task: Any) -> tuple[Request, Result | Death]:
        (request, out), errors = self._running.pop(task), self._ray.exceptions
        try:
            result, written = self._ray.get(task)
        except tuple(getattr(errors, name) for name in _DEATHS) as error:
            return request, Death(f"Ray's {type(error).__name__}")
        except errors.RayError as error:
            cause = getattr(error, "cause", error)
            if isinstance(cause, ProcessEnded):
                return request, Death(str(cause))
            if isinstance(cause, FrankaVlaError):
                raise FrankaVlaError(str(cause)) from error
            last_line = str(cause).strip().rpartition("\n")[2]
            raise FrankaVlaError(
                f"A Ray worker failed ({last_line}). Every node needs this version of franka-vla, "
                "and room in its temporary folder. Nothing finished is lost: the same command "
                "continues."
            ) from error
        if out and written:
            with staging.scratch_folder(out) as scratch:
                for name, content in written.items():
                    (scratch / Path(name).name).write_bytes(content)
                staging.publish(scratch, out)
        return request, result


class _GpuWorker:
    """Keeps its GPU for life. Ray moves a task's process between GPUs, and Isaac Sim cannot."""

    def is_ready(self) -> None:
        """Returns once the cluster has found room for this worker."""

    def run(self, *arguments: Any) -> tuple[object, dict[str, bytes]]:
        return _run_remotely(*arguments)


class _Actors:
    """Up to `most` workers. A request goes only to one that runs, since others may never start."""

    def __init__(self, kind: Any, most: int) -> None:
        self._kind, self._most = kind, most
        self._idle: list[Any] = []
        self._busy: dict[Any, Any] = {}
        self.starting: dict[Any, Any] = {}

    def run(self, arguments: Sequence[object]) -> Any:
        """Return the task, or None if no worker is free yet."""
        if not self._idle:
            while len(self._busy) + len(self.starting) < self._most:
                worker = self._kind.remote()
                self.starting[worker.is_ready.remote()] = worker
            return None
        worker = self._idle.pop()
        self._busy[task := worker.run.remote(*arguments)] = worker
        return task

    def release(self, tasks: Sequence[Any], is_lost: bool) -> None:
        """Ray ends a worker that nothing refers to, which frees its GPU for the next."""
        for task in tasks:
            worker = self._busy.pop(task, None) or self.starting.pop(task)
            self._idle += [] if is_lost else [worker]


def gpu_share(resources: Mapping[str, float], workers: int | None) -> float:
    """Return how much of a GPU a worker claims: all, unless there are more workers than GPUs."""
    gpus = resources.get("GPU", 0)
    if not gpus:
        raise InputError(
            "Isaac Sim and cuRobo need a GPU, and the Ray cluster has none. Add a node with one."
        )
    return 1 / math.ceil((workers or gpus) / gpus)


def placement(nodes: Sequence[Mapping[str, Any]], servers: Sequence[str]) -> dict[str, float]:
    """Return the resources that keep workers, on a cluster that may grow, in reach of `servers`."""
    hosts = {url: server_host(url) for url in servers}
    local = [url for url, host in hosts.items() if is_loopback(host) or host in ("0.0.0.0", "::")]
    if not local:
        return {}
    working = [node for node in nodes if node["Alive"] and node["Resources"].get("CPU")]
    if {node["NodeManagerHostname"] for node in working} != {socket.gethostname()}:
        raise InputError(
            f"The Ray cluster's workers are not all on this machine, and only here does {local[0]} "
            "lead to your server. Serve with --host 0.0.0.0 and an API key, and give --server an "
            "address that every node reaches, or leave --ray out."
        )
    return {f"node:{working[0]['NodeManagerAddress']}": 0.001}


def _connected(address: str) -> Any:
    """Return the `ray` module, connected to a running cluster."""
    # Ray reads these when it is imported.
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    os.environ.setdefault("RAY_NUM_REDIS_GET_RETRIES", "2")
    if address != "auto" and _answers_on_loopback(address):
        # Otherwise Ray routes a socket to a public address, to learn this machine's own.
        os.environ.setdefault("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
    try:
        import ray
    except ImportError as error:
        raise InputError(
            "--ray needs Ray. Run `make setup-ray` in a clone, or install franka-vla[ray]."
        ) from error
    on_sigterm = signal.getsignal(signal.SIGTERM)
    try:
        ray.init(address, logging_level="ERROR", runtime_env={"env_vars": THREAD_LIMITS})
    except (OSError, ValueError, RuntimeError, ImportError, ray.exceptions.RayError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise InputError(f"Cannot use a Ray cluster at {address} ({cause}). {_START}") from error
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, on_sigterm)  # Ray's own would exit without a word.
    return ray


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


def _run_remotely(
    setup: bytes, files: UserFiles, packed: Mapping[str, bytes], request: object, has_out: bool
) -> tuple[object, dict[str, bytes]]:
    """Return the result, and the files that the request wrote."""
    with tempfile.TemporaryDirectory(prefix="franka-vla-") as temporary:
        copies, out = files.unpacked(packed, Path(temporary)), Path(temporary) / "out"
        result = run_in_worker(setup, request, copies, out if has_out else None)
        return result, {path.name: path.read_bytes() for path in out.glob("*")}
