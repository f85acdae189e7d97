import runpy
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[3] / "examples"
TASKS_ONLY = {"stand_up.py"}  # test_learned_experts.py trains on it
PRINTS = {
    "gym_loop.py": "After 60 steps",
    "own_object.py": "spool",
    "own_policy.py": "The run completed",
    "own_task.py": "Done in",
}


@pytest.mark.parametrize("name", sorted({path.name for path in EXAMPLES.glob("*.py")} - TASKS_ONLY))
def test_an_example_runs(name, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    monkeypatch.setattr("sys.argv", [name])
    runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    assert PRINTS[name] in capsys.readouterr().out
