"""A word that belongs to no option of `generate` or `preview`."""

import pytest
from typer.testing import CliRunner

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import new_app
from sim_datagen.cli import generate, preview


@pytest.mark.parametrize("command", [generate, preview])
@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("--no-textures --rooms unseen", "Here --rooms is a switch, and takes no value. A mobile"),
        ("--distractors 3", "Here --distractors is a switch, and takes no value. Their number"),
        ("--task stack push", "A switch takes no value, and any other option takes one"),
    ],
)
def test_it_is_refused_with_what_to_type_instead(command, words, advice, tmp_path):
    app = new_app()
    app.command()(command)
    given = [*words.split(), "--episodes", "2", "--out", str(tmp_path / "out.png")]
    error = CliRunner().invoke(app, given).exception
    assert isinstance(error, InputError)
    assert str(error).startswith(f"'{words.split()[-1]}' belongs to no option. {advice}")
    assert not any(tmp_path.iterdir())
