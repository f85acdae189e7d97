import sys

import pytest


@pytest.fixture
def franka_vla(monkeypatch, capsys):
    """Run the command in this process, and return its output and its error message, if any."""
    # Imported here, since the ROS tests load this file too, and imports are slow under emulation.
    from franka_vla_bringup import cli

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["franka-vla", *map(str, arguments)])
        with pytest.raises(SystemExit) as exited:
            cli.main()
        return capsys.readouterr().out, exited.value.code or None

    return run
