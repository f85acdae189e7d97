"""No option is dropped or mangled, whichever way a command is run."""

import os
from pathlib import Path
from typing import Annotated, Literal

import pytest
import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import new_app, run_app


@pytest.fixture(params=["alone", "in a group", "in a subgroup"])
def run(request, monkeypatch, capsys):
    """Return a function that gives the options that arrived, or else the message."""
    arrived = {}

    def command(
        folder: Annotated[Path | None, typer.Argument()] = None,
        prompt: Annotated[str, typer.Option(envvar="TEST_PROMPT")] = "",
        steps: Annotated[int, typer.Option(min=1)] = 1,
        scale: float = 1.0,
        mode: Literal["fast", "slow"] = "slow",
        out: Path | None = None,
        task: list[str] | None = None,
        lights: bool = True,
        sim: Annotated[bool, typer.Option("--sim")] = False,
    ):
        arrived.update(locals())

    app, words = new_app(), []
    app.command("go")(command)
    if request.param != "alone":
        app.command("other")(command)
        words = ["go"]
    if request.param == "in a subgroup":
        inner, app, words = app, new_app(), ["inner", "go"]
        app.add_typer(inner, name="inner")

    def run(text):
        monkeypatch.setattr("sys.argv", ["program", *words, *text.split()])
        with pytest.raises(SystemExit) as ended:
            run_app(app)
        if not ended.value.code:
            return arrived
        assert not arrived
        return " ".join(f"{capsys.readouterr().err} {ended.value.code}".replace("│", "").split())

    return run


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--steps 1 --sim --steps=2", "--steps is given twice, but takes one value"),
        ("--out a --out b --out c", "--out is given 3 times"),
        ("--no-lights --lights", "--lights and --no-lights contradict each other"),
        ("--prompt --sim", "--prompt has no value: --sim follows it"),
        ("--ros-args -p a:=1 --sim", "--sim comes after --ros-args"),
        ("--steps many", "'--steps': it must be a whole number, not 'many'"),
        ("--steps 0", "'--steps': it must be at least 1, not '0'"),
        ("--mode quick", "'--mode': 'quick' is not one of 'fast', 'slow'"),
        ("--scale 0,5", "it must be a number, not '0,5'. Numbers take a decimal point"),
        (b"--prompt caf\xe9", "--prompt is not valid UTF-8: it has the byte 0xE9"),
        (b"--task a --task \xff", "--task is not valid UTF-8"),
        (b"--out \xe9", "--out is not valid UTF-8"),
        (b"\xe9", "FOLDER is not valid UTF-8"),
    ],
)
def test_what_cannot_be_taken_as_typed_is_refused(run, words, message):
    assert message in run(os.fsdecode(words))


def test_broken_text_in_the_environment_is_refused(run, monkeypatch):
    monkeypatch.setenv("TEST_PROMPT", os.fsdecode(b"\xe9"))
    assert "--prompt is not valid UTF-8" in run("--sim")


def test_what_loses_nothing_is_taken(run, monkeypatch):
    monkeypatch.setenv("HOME", "/home/lab")
    got = run("--task a --task b --sim --sim --prompt=--lights --out=~/é --ros-args --remap a:=b")
    assert (got["task"], got["sim"], got["prompt"]) == (["a", "b"], True, "--lights")
    assert got["out"] == Path("/home/lab/é")


@pytest.mark.parametrize("kind", [InputError, OSError])
def test_an_error_keeps_its_note_to_press_the_stop_button(kind, monkeypatch):
    app, error = new_app(), kind("The disk is full")
    error.add_note("Press the stop button.")

    @app.command()
    def fail():
        raise error

    monkeypatch.setattr("sys.argv", ["program"])
    with pytest.raises(SystemExit, match=r"^Error: The disk is full.* Press the stop button\.$"):
        run_app(app)


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("here --sim true", "'true' belongs to no option. --sim is a switch, and takes no value."),
        ("here --no-lights 3", "'3' belongs to no option. --no-lights is a switch"),
        ("here --sim --prompt pick it", "'it' belongs to no option. An option takes one value."),
    ],
)
def test_a_stray_word_is_refused_with_the_reason(run, words, advice):
    assert advice in run(words)


def test_a_package_that_is_not_installed_is_named(monkeypatch):
    app = new_app()
    app.command("go")(lambda: __import__("no_such_simulator"))
    monkeypatch.setattr("sys.argv", ["program"])
    with pytest.raises(SystemExit, match="needs the Python package no_such_simulator"):
        run_app(app)


def test_a_missing_value_is_named_before_the_word_that_it_leaves_over(run):
    assert "--prompt has no value: --steps follows it" in run("here --prompt --steps 3")
