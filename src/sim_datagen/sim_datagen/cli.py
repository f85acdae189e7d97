"""The commands `generate` and `preview`."""

import time
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args

import typer

from franka_vla_core.errors import InputError
from franka_vla_core.support.command_line import RigOption, image_size_of, new_app, run_app
from franka_vla_core.support.documents import validated
from franka_vla_core.support.live_view import ViewOption, live_view
from franka_vla_core.support.signals import exit_on_signals
from franka_vla_sim.scene_options import ObjectSet, Start
from franka_vla_sim.worlds import WorldName
from sim_datagen.planning.planners import PlannerName
from sim_datagen.scene_option import SceneOption, named_scene

if TYPE_CHECKING:
    from sim_datagen.settings import GenerationSettings

DEFAULT_TASK = "pick_place"
PREVIEWED_SCENES = 12


def _scene_option(description: str, metavar: str | None = None) -> Any:
    return typer.Option(help=description, metavar=metavar, rich_help_panel="Scenes")


def _following(other: str, description: str) -> Any:
    return typer.Option(help=description, show_default=f"as {other}", rich_help_panel="Scenes")


Tasks = Annotated[
    list[str] | None,
    typer.Option(
        help="A built-in task, your own .py file, or all. Several take turns, by their weights.",
        metavar="NAME[:WEIGHT]",
        show_default=DEFAULT_TASK,
    ),
]
Seed = Annotated[int, typer.Option(help="With its index, this decides each episode.")]
Objects = Annotated[str, _scene_option(f"One of {', '.join(get_args(ObjectSet))}.", "SET")]
ArmStart = Annotated[Start, _scene_option("Where the arm starts.")]
UserObjects = Annotated[Path | None, _scene_option("YAML that adds objects from meshes.", "FILE")]
TextureFolder = Annotated[Path | None, _scene_option("Pictures to use as textures.", "DIR")]
Lights = Annotated[bool, _scene_option("Vary the lights' intensity, colour and position.")]
Cameras = Annotated[bool, _scene_option("Vary each camera's pose around the rig's.")]
Textures = Annotated[bool, _scene_option("Vary the textures of objects, table and room.")]
Noise = Annotated[bool, _scene_option("Add sensor noise.")]
Physics = Annotated[bool, _scene_option("Vary mass and friction.")]
Backdrops = Annotated[Path | None, _scene_option("Photos that `franka-vla backdrops` took.", "DIR")]
CameraModel = Annotated[
    bool | None, _following("--noise", "Vary exposure, tone, colour, blur, compression and delay.")
]
Rooms = Annotated[
    bool | None,
    _following(
        "--textures",
        "Vary the table, furniture and clutter. --objects unseen gives a base unseen rooms.",
    ),
]
Distractors = Annotated[
    bool | None, _following("--textures", "Put other things on the table. The rig says how many.")
]
ArmFlaws = Annotated[bool | None, _following("--physics", "Add joint friction, delay and noise.")]


def generate(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder, or one to continue.")],
    episodes: Annotated[
        int | None, typer.Option(help="How many the dataset is to have. Needed without --scene.")
    ] = None,
    task: Tasks = None,
    seed: Seed = 0,
    scene: SceneOption = None,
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
    expert: Annotated[
        Literal["scripted", "learned"], typer.Option(help="Follow the task's steps, or a network.")
    ] = "scripted",
    expert_folder: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="DIR",
            help="What train-expert wrote for a task.",
            show_default="the shipped one",
        ),
    ] = None,
    objects: Objects = "seen",
    start: ArmStart = "varied",
    user_objects: UserObjects = None,
    texture_folder: TextureFolder = None,
    lights: Lights = True,
    cameras: Cameras = True,
    textures: Textures = True,
    noise: Noise = True,
    physics: Physics = True,
    camera_model: CameraModel = None,
    rooms: Rooms = None,
    distractors: Distractors = None,
    arm_flaws: ArmFlaws = None,
    backdrops: Backdrops = None,
    view: ViewOption = False,
    rig: RigOption = None,
) -> None:
    """Generate demonstrations in simulation, as a LeRobot dataset.

    The same command continues after an interruption, and with more --episodes extends the dataset.
    """
    from franka_vla_core.rig import load_rig
    from sim_datagen.job import generate_dataset

    if episodes is None and scene is None:
        raise InputError("Say with --episodes how many the dataset is to have.")
    count = 1 if episodes is None else episodes
    settings = _settings(
        context,
        **_scenes(context, task, seed, scene),
        objects=objects.lower(),
        start=start,
        user_objects=user_objects,
        format=format.lower(),
        image_size=None if image_size is None else image_size_of(image_size),
        labels=labels,
        perturb=perturb,
        world=world,
        planner=planner,
        expert=expert,
        expert_folders=expert_folder or (),
    )
    cell = load_rig(rig)
    with live_view("dataset", out, cell) if view else nullcontext():
        start_s = time.monotonic()
        with exit_on_signals("No finished episode is lost: the same command continues."):
            report = generate_dataset(cell, settings, count, out, workers, ray, rig)
        print(f"{out}: {report} Took {time.monotonic() - start_s:.0f} s.")


def preview(
    context: typer.Context,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The PNG picture to write.")],
    task: Tasks = None,
    seed: Seed = 0,
    scene: SceneOption = None,
    episodes: Annotated[
        int | None,
        typer.Option(min=1, max=200, help="How many scenes.", show_default="12, or one a task"),
    ] = None,
    objects: Objects = "seen",
    start: ArmStart = "varied",
    user_objects: UserObjects = None,
    texture_folder: TextureFolder = None,
    lights: Lights = True,
    cameras: Cameras = True,
    textures: Textures = True,
    noise: Noise = True,
    camera_model: CameraModel = None,
    rooms: Rooms = None,
    distractors: Distractors = None,
    backdrops: Backdrops = None,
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
        context,
        **_scenes(context, task, seed, scene, "episodes"),
        objects=objects.lower(),
        start=start,
        user_objects=user_objects,
    ).with_absolute_paths()
    cell = load_rig(rig)
    episodes = 1 if scene else episodes or max(PREVIEWED_SCENES, len(settings.tasks))
    require_no_contradiction(cell, settings)
    require_effects(cell, settings, episodes)
    write_contact_sheet(cell, [settings.scene_spec(i) for i in range(episodes)], out)
    print(f"Wrote {out}")


def _scenes(
    context: typer.Context, tasks: list[str] | None, seed: int, scene: str | None, *replaced: str
) -> dict[str, Any]:
    if scene is None:
        return {"task": tasks or DEFAULT_TASK, "seed": seed}
    task, scene_seed = named_scene(context, scene, *replaced)
    return {"task": task, "scene_seed": scene_seed}


def _settings(context: typer.Context, **fields: object) -> "GenerationSettings":
    """The command's options that are named as fields of `Randomization` are taken from it."""
    from franka_vla_sim.randomization import Randomization
    from sim_datagen.settings import GenerationSettings

    fields["randomization"] = {
        key: value
        for key, value in context.params.items()
        if key in Randomization.model_fields and value is not None
    }
    return validated(GenerationSettings, fields, "An option is out of range")


def main() -> None:
    """Run `generate` without the other commands, as in Isaac Sim's Python."""
    _run_alone(generate)


def preview_main() -> None:
    _run_alone(preview)


def _run_alone(command: Callable[..., None]) -> None:
    app = new_app()
    app.command()(command)
    run_app(app)


if __name__ == "__main__":
    main()
