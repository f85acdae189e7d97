"""`franka-vla demo`."""

from pathlib import Path
from typing import Annotated

import typer

from franka_vla_bringup.commands.run import announce, step_progress
from franka_vla_core.errors import Fault
from franka_vla_core.support.command_line import RigOption

TASK = "pick_place"
EPISODES = 2
LATENCY_S = 0.45
"""About what Pi 0.5 takes for a call."""


def demo(
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new folder. Default: out/demo-<date and time>."),
    ] = None,
    rig_file: RigOption = None,
) -> None:
    """Go through the whole loop in simulation: calibrate, generate, serve, run, report."""
    from franka_vla_bringup.simulated_calibration import calibrate_in_simulation
    from franka_vla_bringup.simulated_run import SceneChoice, run_in_simulation
    from franka_vla_client.run import RunOptions
    from franka_vla_core.rig import load_rig
    from franka_vla_core.rig.loading import with_extrinsics
    from franka_vla_core.support.output import dated_folder, require_unused_folder
    from franka_vla_policy.replay import replay_server
    from sim_datagen.job import GenerationSettings, generate_dataset

    rig = load_rig(rig_file)
    rig.require_arm_and_gripper("The demo, which begins by calibrating,")
    out = out or dated_folder("demo")
    require_unused_folder(out)

    print("1/4 Calibrating the simulated cameras from rendered images", flush=True)
    rig = with_extrinsics(rig, calibrate_in_simulation(rig, out / "calibration"))

    print(f"2/4 Generating {EPISODES} demonstrations of {TASK} in {out / 'dataset'}", flush=True)
    generate_dataset(rig, GenerationSettings(task=TASK), EPISODES, out / "dataset")

    with replay_server(out / "dataset") as server:
        print(f"3/4 Serving the first at {server.url}: a replay, not a learned policy", flush=True)
        print(f"4/4 Running it on the simulated arm, at {LATENCY_S} s a call", flush=True)
        options = RunOptions(server.url, out / "run")
        with step_progress() as on_tick:
            summary = run_in_simulation(rig, options, SceneChoice(TASK), LATENCY_S, on_tick)
    announce(summary, out / "run")
    if summary.result.outcome != "succeeded":
        raise Fault("The replay did not put the object in place. The report shows what happened.")
