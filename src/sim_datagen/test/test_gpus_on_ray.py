"""On a Ray cluster with two made-up GPUs, no worker ever changes its GPU."""

import json
import os
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from sim_datagen.user_files import UserFiles
from sim_datagen.workers.on_ray import RayPool
from sim_datagen.workers.pool import Death, Workload

ROUNDS, FATAL = [(1, 2), (3, 4), (5,), (6,), (7, 8), (9,), (10,), (11,)], 10


class Witness:
    def run(self, request, files, out, on_progress):
        if request == FATAL:
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(0.2 if request % 2 else 0.6)
        return os.getpid(), os.environ["CUDA_VISIBLE_DEVICES"]


def drive(address):
    """Ray takes a task's GPU back in a pause, and gives the first free one to the next."""
    workload, results = Workload(Witness, UserFiles({}), "needed", False), {}
    with closing(RayPool(workload, None, address)) as pool:
        for requests in ROUNDS:
            for request in requests:
                pool.submit(request)
            while pool.is_busy:
                results |= dict(pool.finished())
            time.sleep(0.5)
    print(json.dumps({n: None if isinstance(each, Death) else each for n, each in results.items()}))


def test_each_worker_keeps_its_gpu_and_a_dead_one_is_replaced():
    here = Path(__file__).parent
    environment = os.environ | {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
    environment |= {"MADE_UP_GPUS": "2", "PYTHONPATH": str(here)}
    options = {"env": environment, "stdout": subprocess.PIPE, "text": True}
    with tempfile.TemporaryDirectory() as short_path:  # Ray's sockets lie in it
        command = [sys.executable, here / "generation_ray_cluster.py", short_path]
        with subprocess.Popen(command, stdin=subprocess.PIPE, **options) as cluster:
            program = f"import sys, {Path(__file__).stem} as test; test.drive(sys.argv[1])"
            address = cluster.stdout.readline().strip()
            said = subprocess.run(
                [sys.executable, "-c", program, address], check=True, **options
            ).stdout
    results = json.loads(next(line for line in said.splitlines() if line.startswith("{")))
    assert (len(results), results.pop(str(FATAL))) == (11, None)
    pairs = set(map(tuple, results.values()))
    assert len(pairs) == len({pid for pid, _ in pairs}) >= 2
