"""A score stays with the policy that earned it, and with the scenes that it was earned on."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from eval_bench import RIG, SEED, Fixed, evaluate, outcomes, results, served, stock_server
from scripted_runs import HOME

from franka_vla_core.errors import Fault, InputError
from franka_vla_core.rig import load_rig
from franka_vla_eval.privacy import without_folders
from franka_vla_eval.signature import ANSWER_COUNT, are_distinct
from franka_vla_sim import scenes

STILL = np.tile([*HOME, 0.04], (50, 1))


class Noisy:
    def __init__(self, seed=0, bias_rad=0.0, spread_rad=0.002):
        self.random, self.moments = np.random.default_rng(seed), (bias_rad, spread_rad)

    def infer(self, request):
        return {"actions": STILL + self.random.normal(*self.moments, (50, 8))}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def trial_counts(found):
    return [score["trials"] for score in found["scores"]]


def test_other_weights_behind_the_same_address_never_get_the_old_score(tmp_path):
    policy = Fixed()
    with stock_server(policy) as url:
        evaluate(tmp_path, url)
        assert trial_counts(evaluate(tmp_path, url)) == [1]
        before = files(tmp_path)
        one_step_off = STILL + 0.002 * np.outer(np.arange(50) == 31, np.arange(8) == 4)
        for policy.actions in (STILL * np.nan, one_step_off, STILL[:49]):
            for count in (1, 2):
                with pytest.raises(InputError, match=r"answers the same request differently.*NAME"):
                    evaluate(tmp_path, url, scenes=count)
        policy.actions = "no table"
        with pytest.raises(InputError, match="no longer answers"):
            evaluate(tmp_path, url)
        assert files(tmp_path) == before
        policy.actions = STILL + 0.002
        assert trial_counts(evaluate(tmp_path, f"new={url}")) == [1, 1]
        with pytest.raises(InputError, match="--same-policy old must name"):
            evaluate(tmp_path, url, same_policies=["old"])
        assert trial_counts(evaluate(tmp_path, url, scenes=2, same_policies=[url])) == [2, 1]
    assert "joined by --same-policy" in (tmp_path / "report.html").read_text()


def test_a_policy_that_answers_at_random_continues_and_no_other_does(tmp_path, capsys):
    with stock_server(Noisy()) as url:
        evaluate(tmp_path, f"pi={url}")
    for other in (Noisy(1, bias_rad=0.002), Noisy(2, spread_rad=0.02)):
        with stock_server(other) as url, pytest.raises(InputError, match="differently"):
            evaluate(tmp_path, f"pi={url}", scenes=2)
    with stock_server(Noisy(3)) as url:
        with pytest.raises(InputError, match="has had all these trials"):
            evaluate(tmp_path, f"pi={url}")
        assert trial_counts(evaluate(tmp_path, f"pi={url}", scenes=2)) == [2]
    assert "only the likeness of its answers" in capsys.readouterr().out


def test_an_address_alone_never_joins_checkpoints_that_differ_by_less_than_their_noise(tmp_path):
    policy = Noisy()
    with stock_server(policy) as url:
        evaluate(tmp_path, url)
        before, policy.moments = files(tmp_path), (0.0001, 0.002)
        with pytest.raises(InputError, match=r"has no name.*NAME=.*--same-policy ws://"):
            evaluate(tmp_path, url, scenes=2)
        assert files(tmp_path) == before
        assert trial_counts(evaluate(tmp_path, url, scenes=2, same_policies=[url])) == [2]


def test_chance_does_not_tell_a_policy_from_itself():
    random = np.random.default_rng(0)
    for _ in range(20):
        modes = random.random((2, ANSWER_COUNT, 1)) < 0.2
        assert not are_distinct(*(modes + 0.01 * random.standard_cauchy((2, ANSWER_COUNT, 65))))


def test_named_weights_decide_and_new_metadata_does_not(tmp_path):
    with stock_server(Noisy(), {"franka_vla": {"weights": "a"}}) as url:
        evaluate(tmp_path, f"mine={url}")
    with stock_server(Noisy(1), {"franka_vla": {"weights": "a", "more": 1}, "gpu": "big"}) as url:
        assert (
            evaluate(tmp_path, f"mine={url}")["terms"]["policies"]["mine"]["identity"] == "proved"
        )
    for metadata in ({"franka_vla": {"weights": "b"}}, {}):
        with stock_server(Noisy(), metadata) as url:
            refusal = pytest.raises(InputError, match=r"other metadata \(franka_vla.weights\)")
            with refusal:
                evaluate(tmp_path, f"mine={url}")


def test_other_weights_after_a_failure_are_not_scored(tmp_path):
    class Replaced(Fixed):
        def infer(self, request):
            reply = super().infer(request)
            if len(self.requests) == 2:
                self.requests.append("failed")
                self.actions = STILL + 0.01
                raise RuntimeError("Cannot read /home/ada/secret/params/_METADATA")
            return reply

    policy = Replaced()
    with served(lambda: policy) as server, pytest.raises(Fault, match="no longer serves"):
        evaluate(tmp_path, server.url, scenes=2)
    assert sorted(outcomes(tmp_path)) == ["never_reached", *["not_scored"] * 3]
    assert "Cannot read _METADATA" in (tmp_path / "report.html").read_text()
    assert not any(b"secret" in content for content in files(tmp_path).values())


def test_a_fault_keeps_no_folder_of_any_computer():
    for path in ("'/gpfs/ada/My Secret/x.pt'", r"'C:\Users\ada\x.pt'", "'file:///lab/ada/x.pt'"):
        assert without_folders(f"No file {path}.", RIG) == "No file 'x.pt'."
    kept = f"ws://box:1/a/b and /healthz gave 2 rad/s on {RIG.ros.cameras['wrist'].image}: stop."
    assert without_folders(kept, RIG) == kept


def test_a_released_evaluation_of_a_stock_server_goes_on_and_hides_its_key(tmp_path):
    released = Path(__file__).parent / "released/v1"
    out, rig = shutil.copytree(released / "evaluation", tmp_path / "out"), released / "rig.yaml"
    terms = json.loads((out / "terms.json").read_text())
    terms["policies"]["replay"] |= {
        "label": "a policy that does not describe itself",
        "checksum": "76be8b528d0075f7",  # Of empty metadata.
        "server": "ws://127.0.0.1:1/?token=hunter2",
    }
    (out / "terms.json").write_text(json.dumps(terms))
    with stock_server(Fixed(), {"new": "field"}) as url:
        evaluate(out, f"other={url}", rig=load_rig(rig))
        for name in ("report.html", "results.json"):
            assert "hunter2" not in (out / name).read_text()
            assert str(released) not in (out / name).read_text()
        found = evaluate(out, f"replay={url}", rig=load_rig(rig), scenes=3)
    assert max(trial_counts(found)) == 3
    assert found["terms"]["policies"]["replay"]["identity"] == "unchecked"


def test_scene_versions_are_scored_apart_and_never_paired(tmp_path, monkeypatch, capsys):
    first = scenes.SCENE_VERSION
    with served(Fixed) as server:
        evaluate(tmp_path, f"old={server.url}", f"both={server.url}")
        monkeypatch.setattr(scenes, "SCENE_VERSION", first + 1)
        evaluate(tmp_path, f"both={server.url}", f"new={server.url}")
    found, page = results(tmp_path), (tmp_path / "report.html").read_text()
    assert [
        (each["situation"]["scene_version"], each["player"]["policy"], each["against"]["policy"])
        for each in found["comparisons"]
    ] == [(first + 1, "both", "new"), (first, "old", "both")]
    assert trial_counts(found) == [1] * 4
    assert {each["trial"]["seed"] for each in found["attempts"]} == {SEED}
    printed = capsys.readouterr().out
    for version in (first, first + 1):
        assert f"randomized, scene version {version}</h2>" in page
        assert f"randomized, scene version {version}:" in printed
