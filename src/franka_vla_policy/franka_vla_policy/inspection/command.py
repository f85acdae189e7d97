"""The `inspect` command."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import API_KEY_VARIABLE, RigOption, progress

if TYPE_CHECKING:
    from franka_vla_core.embodiment.kinematics import Chain
    from franka_vla_policy.inspection.report import Inspection


def inspect(
    policy: Annotated[
        str, typer.Argument(metavar="CHECKPOINT_OR_SERVER", help="A folder, or ws://HOST:PORT.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the report.")],
    dataset: Annotated[
        Path | None, typer.Option(metavar="DIR", show_default="the checkpoint's first")
    ] = None,
    episode: Annotated[
        list[int] | None, typer.Option(help="May be repeated.", show_default="held-out ones")
    ] = None,
    api_key: Annotated[
        str | None,
        typer.Option(help="The server's, if it wants one.", show_default=API_KEY_VARIABLE),
    ] = None,
    rig: RigOption = None,
) -> None:
    """Draw a policy's predicted paths against demonstrated ones, with the error of each joint.

    Keys and units are those of the dataset's contract, which a --rig must match or supply.
    """
    from franka_vla_core.rig import load_rig
    from franka_vla_core.support.output import require_unused_folder
    from franka_vla_policy.inspection import subjects
    from franka_vla_policy.inspection.predictions import compare
    from franka_vla_policy.inspection.report import write_report
    from franka_vla_policy.learning.demonstrations import Demonstrations
    from franka_vla_policy.sources import unless_shipped

    policy = unless_shipped(policy)
    if subjects.is_server(policy):
        api_key = api_key or os.environ.get(API_KEY_VARIABLE)
    elif api_key is not None:
        raise InputError(f"--api-key is for a server, and {policy} is a folder. Leave it out.")
    require_unused_folder(out)
    trained_on = subjects.training_data(policy)
    dataset = dataset or subjects.own_dataset(policy, trained_on)
    loaded_rig = load_rig(rig) if rig else None
    shown = Demonstrations([dataset], loaded_rig, same_cameras=False)
    chosen = subjects.chosen_episodes(shown, trained_on, episode or [])
    subject, comparisons = subjects.open_subject(policy, api_key, shown.contract, loaded_rig), []
    announced = subject.announcement.contract
    if announced and announced.sends_recorded_size:
        shown.contract = shown.contract.model_copy(update={"sends_recorded_size": True})
    steps_ago = subject.announcement.history_steps
    with progress("Episodes", len(chosen)) as show:
        for span, standing in chosen:
            with subject.begin_episode() as asked:
                comparisons.append(compare(asked, shown, span, standing, steps_ago))
            show(len(comparisons))
    inspection = write_report(out, subject.announcement.label, comparisons, shown.contract.vectors)
    print(
        *_summary(inspection, shown.contract.chain),
        f"Report: {out.absolute() / 'report.html'}",
        sep="\n",
    )


def _summary(inspection: "Inspection", chain: "Chain") -> list[str]:
    accuracy = inspection.accuracy
    episodes = ", ".join(f"{each.episode} ({each.standing})" for each in inspection.episodes)
    errors = zip(accuracy.policy.joints_rad, chain.readable_units, strict=True)
    joints = ", ".join(f"{scale * each:.2f}{unit}" for each, (scale, unit) in errors)
    gripper = f"The gripper agrees in {accuracy.gripper_agreement:.0%} of steps."
    return [
        f"Episodes: {episodes}",
        f"Mean error at the fingertips: {1e3 * accuracy.policy.tcp_m:.1f} mm "
        f"(standing still: {1e3 * accuracy.standing_still.tcp_m:.1f} mm)",
        f"Mean error of each joint: {joints}",
        *([] if chain.finger_joints else [gripper]),
    ]
