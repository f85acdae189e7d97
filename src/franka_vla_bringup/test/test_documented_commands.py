"""Every `franka-vla` command in the manual and in the Makefile gets past the option parser."""

import re
import shlex
import subprocess
from pathlib import Path

import pytest
import typer

from franka_vla_bringup.cli import app
from franka_vla_core.support.command_line import without_ros_arguments

ROOT = Path(__file__).parents[3]
PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("policies/tabletop/*.md")]
GROUP = typer.main.get_command(app)


def commands(script):
    """Yield the words after `franka-vla`. with_servers.sh puts them after `--`, and adds one."""
    for line in re.sub(r"\$\(\(.*?\)\)", "1", script.replace("\\\n", " ")).splitlines():
        if found := re.search(r"(?:^\s*|bin/|&& )franka-vla (.*)", line):
            words = shlex.split(re.split(r" (?:&|\||>)", found[1])[0], comments=True)
            if "with_servers.sh" in line:
                words = [*words[words.index("--") + 1 :], "--server", "ws://127.0.0.1:1"]
            yield without_ros_arguments(words)


def parse(words):
    command = GROUP
    while hasattr(command, "commands"):
        command, words = command.commands[words[0]], words[1:]
    command.make_context("franka-vla", list(words))


def test_the_manuals_commands():
    blocks = (re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL) for page in PAGES)
    found = [words for page in blocks for block in page for words in commands(block)]
    assert len(found) > 100
    for words in found:
        print(*words)
        parse(words)


@pytest.mark.parametrize("target", ["learn", "mobile", "tabletop-uncorrected", "tabletop-table"])
def test_the_makefiles_commands(target):
    dry_run = ["make", "--dry-run", "--old-file=setup-train", "--old-file=setup-warp", target]
    script = subprocess.run(dry_run, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    found = list(commands(script))
    assert len(found) >= 5
    for words in found:
        parse(words)
