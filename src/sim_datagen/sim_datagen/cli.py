"""The commands `generate` and `preview`."""

import signal
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from franka_vla_core.command_line import RigOption, image_size_of, new_app, run_app
from franka_vla_core.documents import validated
from franka_vla_core.errors import InputError
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName

if TYPE_CHECKING:
    from sim_datagen.settings import GenerationSettings

DEFAULT_TASK = "pick_place"
INTERRUPTED_STATUS = 130
_RANDOMIZATION_KEYS = ("texture_folder", "lights", "cameras", "textures", "noise", "physics")


def _scene_option(description: str, metavar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Scenes")


Tasks = Annotated[
    list[str] | None,
    typer.Option(
        help="A built-in task, or the path of your own .py file. Several take turns.",
        show_default=DEFAULT_TASK,
    ),
]
Seed = Annotated[int, typer.Option(help="With its index, this decides each episode.")]
Objects = Annotated[str, _scene_option("Which objects to draw from.", "seen|unseen")]
UserObjects = Annotated[Path | None, _scene_option("YAML that adds objects from meshes.", "FILE")]
TextureFolder = Annotated[Path | None, _scene_option("Pictures to use as textures.", "DIR")]
Lights = Annotated[bool, _scene_option("Vary the lights' intensity, colour and position.")]
Cameras = Annotated[bool, _scene_option("Vary each camera's pose around the rig's.")]
Textures = Annotated[bool, _scene_option("Vary the textures of objects, table and room.")]
Noise = Annotated[bool, _scene_option("Add sensor noise.")]
Physics = Annotated[bool, _scene_option("Vary mass and friction.")]


def generate(
    episodes: Annotated[int, typer.Option(help="How many the dataset is to have in all.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    task: Tasks = None,
    seed: Seed = 0,
    workers: Annotated[
        int | None, typer.Option(help="Episodes made at once.", show_default="one a core, or a GPU")
    ] = None,
    format: Annotated[
        str, typer.Option(metavar="v3.0|v2.1", help="lerobot reads v3.0, and openpi v2.1.")
    ] = "v3.0",
    image_size: Annotated[
        str | None, typer.Option(metavar="WxH", help="In pixels.", show_default="the rig's")
    ] = None,
    labels: Annotated[bool, typer.Option(help="Store depth and segmentation too.")] = False,
    perturb: Annotated[
        bool, typer.Option(help="Push the arm off its path to show recovery.")
    ] = False,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this running Ray cluster.")
    ] = None,
    world: Annotated[WorldName, typer.Option(help="The simulator.")] = "mujoco",
    planner: Annotated[PlannerName, typer.Option(help="The expert's motion planner.")] = "cpu",
    objects: Objects = "seen",
    user_objects: UserObjects = None,
    texture_folder: TextureFolder = None,
    lights: Lights = True,
    cameras: Cameras = True,
    textures: Textures = True,
    noise: Noise = True,
    physics: Physics = True,
    rig: RigOption = None,
) -> None:
    """Generate demonstrations in simulation, as a LeRobot dataset.

    The same command continues after an interruption, and with more --episodes extends the dataset.
    """
    from franka_vla_core.rig import load_rig
    from sim_datagen.job import generate_dataset

    settings = _settings(
        (texture_folder, lights, cameras, textures, noise, physics),
        task=task or DEFAULT_TASK,
        seed=seed,
        objects=objects.lower(),
        user_objects=user_objects,
        format=format.lower(),
        image_size=None if image_size is None else image_size_of(image_size),
        labels=labels,
        perturb=perturb,
        world=world,
        planner=planner,
    )
    usual = signal.signal(signal.SIGTERM, signal.default_int_handler)
    start_s = time.monotonic()
    try:
        report = generate_dataset(load_rig(rig), settings, episodes, out, workers, ray)
    except KeyboardInterrupt:
        print("Stopped. No finished episode is lost: the same command continues.", file=sys.stderr)
        raise typer.Exit(INTERRUPTED_STATUS) from None
    finally:
        signal.signal(signal.SIGTERM, usual)
    print(f"{out}: {report} Took {time.monotonic() - start_s:.0f} s.")


def preview(
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PNG picture to write.")],
    task: Tasks = None,
    seed: Seed = 0,
    episodes: Annotated[int, typer.Option(min=1, max=200, help="How many scenes to show.")] = 12,
    objects: Objects = "seen",
    user_objects: UserObjects = None,
    texture_folder: TextureFolder = None,
    lights: Lights = True,
    cameras: Cameras = True,
    textures: Textures = True,
    noise: Noise = True,
    physics: Annotated[bool | None, typer.Option(hidden=True)] = None,
    rig: RigOption = None,
) -> None:
    """Draw a contact sheet of the scenes that `generate` would start with."""
    from franka_vla_core.rig import load_rig
    from franka_vla_sim.contact_sheet import write_contact_sheet
    from sim_datagen.effects import require_effects, require_no_contradiction

    if physics is not None:
        raise InputError(
            f"--{'' if physics else 'no-'}physics has no effect on a preview, since masses and "
            "frictions do not show. Leave it out: the scenes are the same."
        )
    settings = _settings(
        (texture_folder, lights, cameras, textures, noise, True),
        task=task or DEFAULT_TASK,
        seed=seed,
        objects=objects.lower(),
        user_objects=user_objects,
    ).with_absolute_paths()
    cell = load_rig(rig)
    require_no_contradiction(settings)
    require_effects(cell, settings, episodes)
    write_contact_sheet(cell, [settings.scene_spec(i) for i in range(episodes)], out)
    print(f"Wrote {out}")


def _settings(
    randomization: tuple[Path | bool | None, ...], **fields: object
) -> "GenerationSettings":
    from sim_datagen.settings import GenerationSettings

    fields["randomization"] = dict(zip(_RANDOMIZATION_KEYS, randomization, strict=True))
    return validated(GenerationSettings, fields, "An option is out of range")


def main() -> None:
    _run_alone(generate)


def preview_main() -> None:
    _run_alone(preview)


def _run_alone(command: Callable[..., None]) -> None:
    app = new_app()
    app.command()(command)
    run_app(app)


if __name__ == "__main__":
    main()
