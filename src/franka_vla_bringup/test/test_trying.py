"""`franka-vla try`, with the shipped policy."""

import json
import re
from contextlib import closing
from pathlib import Path

import pygame
import pytest

from franka_vla_policy.sources import SHIPPED_FOLDER

ROOT = Path(__file__).parents[3]


@pytest.fixture
def typing(franka_vla, tmp_path, monkeypatch):
    def run(text, *options):
        (tmp_path / "typed").write_bytes(text)
        with closing((tmp_path / "typed").open()) as file:
            monkeypatch.setattr("sys.stdin", file)
            return franka_vla("try", "--out", tmp_path / "out", *options)

    return run


def test_the_shipped_policy_takes_the_thing_that_is_named(typing, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "none that exists")
    lines = (
        b"x" * 201,
        b"put the blue brick on the tray",
        b"  Move the red can onto the tray.\x00\xff\r",
        b"NEW",
    )
    output, error = typing(b"\n".join(lines))
    assert error is None
    assert output.count("may have 200 characters") == 1
    moved = re.findall(r"The ([\w ]+) is now ([\w ]+)", output)
    assert moved == [("blue brick", "on the purple tray"), ("red can", "on the purple tray")]
    assert "drawer" in output.rpartition("On the table")[2]
    assert {each.name for each in (tmp_path / "out").iterdir()} == {
        "run-1", "run-2", "scene-0.png", "scene-1.png",
    }  # fmt: skip
    summary = json.loads((tmp_path / "out/run-1/summary.json").read_text())
    assert summary["result"]["outcome"] == "completed"


def test_closing_the_window_ends_a_run_and_the_command(typing, tmp_path, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    events = iter([[], [], [pygame.Event(pygame.QUIT)]])
    monkeypatch.setattr(pygame.event, "get", lambda: next(events, []))
    output, error = typing(b"open the drawer\nopen it again\n", "--task", "open_drawer")
    assert error is None
    assert output.count("Nothing on the table has moved") == 1
    assert [each.name for each in (tmp_path / "out").iterdir()] == ["run-1"]


def test_a_misspelt_task_or_another_rig_is_refused(typing, tmp_path):
    assert "pick_by_name" in typing(b"", "--task", "pick_by_nme")[1]
    assert "step_rate_hz" in typing(b"", "--rig", "ur5e")[1]
    assert not (tmp_path / "out").exists()


def test_the_package_holds_the_whole_shipped_policy_and_it_is_small():
    files = list((ROOT / "policies/tabletop").iterdir())
    assert {each.resolve() for each in SHIPPED_FOLDER.iterdir()} <= set(files)
    assert sum(each.stat().st_size for each in files) < 10e6


def test_a_checkpoint_of_lerobots_needs_a_rig_as_it_does_to_be_served(typing, franka_vla, tmp_path):
    (folder := tmp_path / "policy").mkdir()
    (folder / "config.json").write_text('{"type": "act"}')
    (folder / "model.safetensors").touch()
    error = typing(b"", folder, "--task", "open_drawer")[1]
    assert "carries no contract. Give --rig" in error
    assert error == franka_vla("serve", folder, "--port", 0)[1]
