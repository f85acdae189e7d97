"""The `generate` command as users run it, with a short task of their own, a mesh and textures."""

import fcntl
import os
import random
import re
import resource
import secrets
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import trimesh
from PIL import Image

from franka_vla_data.check import findings
from franka_vla_data.reader import Dataset
from sim_datagen.workers.retries import MAX_TRIES

EPISODES = 7
RAY_TOKEN = {"RAY_AUTH_MODE": "token", "RAY_AUTH_TOKEN": secrets.token_hex()}
"""Otherwise Ray writes one into the home folder."""
TASK = """
import os
import signal
import traceback
from pathlib import Path

from franka_vla_sim.tasks import Reach, Task

def is_worker():
    return any(frame.name == "produce_episode" for frame in traceback.extract_stack())

def declare(stage):
    print("declared in", __file__)
    for mark in sorted(Path("MARKS").glob("*")) if is_worker() else ():
        try:
            mark.unlink()
        except FileNotFoundError:
            continue
        os.kill(os.getpid(), getattr(signal, mark.stem))
    thing = stage.place("thing", stage.draw(), x=(0.4, 0.5), y=(-0.1, 0.1))
    is_left = thing.pose[1, 3] > -0.03
    return Task([f"reach the {thing}"], [Reach("thing", thing.item.grasps)], lambda _: is_left)
"""


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("user's files")
    (folder / "marks").mkdir()
    (folder / "reach.py").write_text(TASK.replace("MARKS", str(folder / "marks")))
    (folder / "rig.yaml").write_text("policy: {step_rate_hz: 4}")
    trimesh.creation.box((30, 50, 40)).export(folder / "brick.stl")
    (folder / "objects.yaml").write_text(
        f'built_in: false\nobjects: [{{name: brick, units: mm, mesh: "{folder}/brick.stl"}}]'
    )
    (folder / "textures/wood").mkdir(parents=True)
    for name, colour in (("red.png", (200, 0, 0)), ("wood/grün.png", (0, 200, 0))):
        Image.new("RGB", (8, 8), colour).save(folder / "textures" / name)
    return folder


def doom_workers(inputs, *signals):
    """For each signal, the next worker to declare the task sends it to itself."""
    for number, name in enumerate(signals):
        (inputs / f"marks/{name}.{number}").touch()


@contextmanager
def started(inputs, out, *options, episodes=EPISODES, task="reach.py", **keywords):
    command = [sys.executable, "-m", "sim_datagen.cli", "--rig", "rig.yaml"]
    command += ["--task", task, "--user-objects", "objects.yaml", "--image-size", "32x24"]
    command += ["--texture-folder", "textures", "--episodes", str(episodes), "--out", out]
    with subprocess.Popen(
        [*command, *options],
        cwd=inputs,
        env=os.environ | RAY_TOKEN,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        **keywords,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def generate(*arguments, status=0, **keywords):
    with started(*arguments, **keywords) as process:
        output = process.communicate()[0]
    assert (process.returncode, "Traceback" in output) == (status, False), output
    return output


@pytest.fixture(scope="module")
def reference(inputs, tmp_path_factory):
    out = tmp_path_factory.mktemp("one worker")
    output = generate(inputs, out, "--workers", "1")
    failures = [Dataset(out).episode(i).details.notes["failed_attempts"] for i in range(EPISODES)]
    count = sum(map(len, failures))
    assert f"Yield: {EPISODES} of {EPISODES + count} attempts" in output
    assert f"{count} × task not achieved" in output
    return out


def contents(root):
    files = (path for path in root.rglob("*") if path.is_file())
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


def assert_same_episodes(root, reference):
    ours, theirs = Dataset(root), Dataset(reference)
    assert not any(finding.is_error for finding in findings(ours))
    for index in range(theirs.episode_count):
        np.testing.assert_equal(ours.episode(index).columns, theirs.episode(index).columns)
        assert ours.episode(index).details == theirs.episode(index).details


def finished(out):
    """The episodes that are committed or staged."""
    staged = {int(path.name) for path in out.glob(".staging/[0-9]*")}
    return staged | set(
        range(Dataset(out).episode_count if (out / "meta/info.json").exists() else 0)
    )


def wait_until(condition):
    deadline_s = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline_s
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_every_way_of_running_gives_the_same_dataset(inputs, reference, tmp_path):
    """One test for all, so that the reference is made once."""
    assert (
        len({Dataset(reference).episode(i).actions.tobytes() for i in range(EPISODES)}) == EPISODES
    )
    holds_no_local_path(inputs, reference)
    with_two_workers(inputs, reference, tmp_path / "two")
    on_a_ray_cluster(inputs, reference, tmp_path / "ray")
    killed_five_times(inputs, reference, tmp_path / "killed")


def holds_no_local_path(inputs, reference):
    for name, content in contents(reference).items():
        assert inputs.name.encode() not in content, name
        assert inputs.parent.name.encode() not in content, name
    details = Dataset(reference).episode(0).details
    assert (details.scene["task"], details.scene["user_objects"]) == ("reach.py", "objects.yaml")
    assert re.search("'textures/(red|wood/grün).png'", str(details.notes["looks"]))


def with_two_workers(inputs, reference, out):
    doom_workers(inputs, "SIGSEGV", "SIGKILL")
    output = generate(inputs, out, "--workers", "2")
    assert output.count("Starting another") == 2
    assert ("(Segmentation fault)" in output, "(Killed)" in output) == (True, True)
    assert contents(out) == contents(reference)
    assert f"{EPISODES} episodes (0 new)" in generate(inputs, out, episodes=2)
    assert "seed is 0 there and 1 here" in generate(inputs, out, "--seed", "1", status=1)
    assert contents(out) == contents(reference)


def on_a_ray_cluster(inputs, reference, out):
    script = Path(__file__).with_name("generation_ray_cluster.py")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as short_path,  # Ray's sockets lie in it
        subprocess.Popen(
            [sys.executable, script, short_path], env=os.environ | RAY_TOKEN, **pipes
        ) as cluster,
    ):
        doom_workers(inputs, "SIGKILL")
        output = generate(inputs, out, "--ray", cluster.stdout.readline().strip())
        processes = psutil.Process(cluster.pid).children(recursive=True)
        listening = [link.laddr.ip for each in processes for link in connections(each)]
    assert {ip.removeprefix("::ffff:") for ip in listening} - {"::1"} == {"127.0.0.1"}
    assert contents(out) == contents(reference)
    assert output.count("Starting another") == 1
    assert output.count("failed after its last step: task not achieved") == 2
    assert len(list(out.with_suffix(".failures").glob("reach@*.png"))) == 2
    # Only the driver saw the user's folder.
    assert "/task/reach.py" in output
    assert not re.search(f"pid=.* declared in {re.escape(str(inputs))}", output)


def connections(process):
    try:
        return process.net_connections()
    except psutil.NoSuchProcess:
        return []


def killed_five_times(inputs, reference, out):
    delays = random.Random(0)
    for sent in (signal.SIGKILL,) * 3 + (signal.SIGINT, signal.SIGTERM) + (signal.SIGKILL,) * 2:
        stop_after_an_episode(inputs, out, sent, delays.uniform(0, 0.5))
    count = max(len(finished(out)) + 1, EPISODES)
    generate(inputs, out, "--workers", "1", episodes=count)
    generate(inputs, reference, "--workers", "1", episodes=count)
    assert_same_episodes(out, reference)
    assert contents(out) == contents(reference)


def stop_after_an_episode(inputs, out, sent, delay_s):
    before = finished(out)
    with started(inputs, out, "--workers", "1", episodes=1000) as process:
        wait_until(lambda: finished(out) > before or process.poll() is not None)
        time.sleep(delay_s)
        before, workers = finished(out), psutil.Process(process.pid).children()
        process.send_signal(sent)
        output = process.communicate()[0]
    assert process.returncode == (-sent if sent == signal.SIGKILL else 130), output
    assert "Traceback" not in output
    assert len(workers) == 1
    wait_until(lambda: is_gone(workers[0]))
    assert finished(out) >= before
    if (out / "meta/info.json").exists():
        assert not any(finding.is_error for finding in findings(Dataset(out)))


def test_a_job_gives_up_only_when_workers_keep_dying(inputs, tmp_path):
    doom_workers(inputs, *["SIGKILL"] * MAX_TRIES)
    output = generate(inputs, tmp_path, episodes=1, status=1)
    assert output.count("Starting another") == MAX_TRIES - 1
    assert f"{MAX_TRIES} workers in a row died on episode 0 (the last: Killed)" in output


def test_a_worker_that_hangs_ends_itself_and_says_where():
    program = (
        "from sim_datagen.workers import pool\n"
        "pool.MAX_STALL_S = 0.1\n"
        "with pool.watchdog() as feed:\n"
        "    feed()\n"
        "    sum(range(10**15))\n"
    )
    ended = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, timeout=240, check=False
    )
    assert (ended.returncode, "line 5" in ended.stderr) == (1, True)


def test_a_full_disk_a_second_run_and_a_changed_file_each_get_one_message(inputs, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    output = generate(inputs, tmp_path, episodes=1, status=1, preexec_fn=limit_file_size)
    assert "no room left" in output
    assert finished(tmp_path) == {0}
    assert "declared in" not in generate(inputs, tmp_path, episodes=1).partition("\n")[2]
    before = contents(tmp_path)

    handle = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(handle, fcntl.LOCK_EX)
    assert "Another process" in generate(inputs, tmp_path, status=1)
    os.close(handle)

    edited = tmp_path.with_name(f"{tmp_path.name} edited") / "reach.py"
    edited.parent.mkdir()
    edited.write_text((inputs / "reach.py").read_text().replace("0.4,", "0.41,"))
    assert "task is sha256:" in generate(inputs, tmp_path, task=edited, status=1)
    assert contents(tmp_path) == before
