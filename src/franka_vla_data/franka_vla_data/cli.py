"""The commands that work on a finished dataset."""

from pathlib import Path
from typing import Annotated

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import count_of

MAX_SHOWN_OF_A_KIND = 5

DatasetArgument = Annotated[Path, typer.Argument(help="The folder that holds meta/ and data/.")]


def check_dataset(path: Path) -> None:
    """Print what is wrong with a dataset, and raise InputError if any of it is an error."""
    from franka_vla_data.check import findings
    from franka_vla_data.reader import Dataset

    dataset = Dataset(path)
    info = dataset.info
    _show(
        f"{path}: LeRobot {info.codebase_version}, "
        f"{count_of(info.total_episodes, 'episode')}, "
        f"{info.total_frames} frames at {info.fps:g} Hz, "
        f"{'with' if dataset.contract else 'without'} a contract"
    )
    groups: dict[str, dict[str, None]] = {}
    for finding in findings(dataset):
        heading = f"{'error' if finding.is_error else 'warning'}: {finding.kind}"
        groups.setdefault(heading, {})[finding.text] = None
    for heading, texts in sorted(groups.items()):
        for text in list(texts)[:MAX_SHOWN_OF_A_KIND]:
            _show(f"{heading}: {text}")
        if len(texts) > MAX_SHOWN_OF_A_KIND:
            print(f"{heading}: and {len(texts) - MAX_SHOWN_OF_A_KIND} more")
    errors = sum(len(texts) for heading, texts in groups.items() if heading.startswith("error"))
    if errors:
        raise InputError(
            f"{path} has {count_of(errors, 'error')}, listed above. "
            "Mend or replace it before you train on it."
        )
    print("No errors.")


def _show(line: str) -> None:
    """Names come from the dataset, and must not steer the terminal."""
    print("".join(filter(str.isprintable, line)))


def push(
    dataset: DatasetArgument,
    repo_id: Annotated[str, typer.Argument(help="Its name on the Hub, as USER/NAME.")],
    public: Annotated[bool, typer.Option("--public", help="Let anybody download it.")] = False,
    update: Annotated[
        bool, typer.Option("--update", help="Replace the dataset that the repository holds.")
    ] = False,
) -> None:
    """Check a dataset and upload it to the Hugging Face Hub, privately unless told otherwise."""
    from franka_vla_data.hub import push_dataset

    check_dataset(dataset)
    upload = push_dataset(dataset, repo_id, public=public, update=update)
    if upload.without_paths:
        print(f"Files uploaded with their local paths cut to file names: {upload.without_paths}")
    if upload.deleted:
        print(f"Files of the earlier dataset removed: {upload.deleted}")
    print(f"Uploaded, {'public' if public else 'private'}: {upload.url}")


def recompute_stats(dataset: DatasetArgument) -> None:
    """Store exact statistics of states and actions, with the quantiles that Pi 0.5 needs."""
    from franka_vla_data.info import STATS_FILE
    from franka_vla_data.measurement import recompute_statistics

    keys = ", ".join(recompute_statistics(dataset))
    _show(f"Wrote the statistics of {keys} to {dataset / STATS_FILE}.")


def convert(
    dataset: DatasetArgument,
    to: Annotated[
        str, typer.Option("--format", metavar="v3.0|v2.1", help="lerobot reads v3.0, openpi v2.1.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder.")],
) -> None:
    """Write a LeRobot dataset again in another format, without encoding its videos again."""
    from franka_vla_data.conversion import convert_dataset
    from franka_vla_data.info import format_named

    done = convert_dataset(dataset, wanted := format_named(to), out)
    print(f"Wrote {count_of(done.episodes, 'episode')} in format {wanted} to {out}.")
    if done.encoded_again:
        print(
            f"{done.encoded_again} of their videos began between two key frames of a shared file, "
            "and so had to be encoded again, as H.264."
        )
