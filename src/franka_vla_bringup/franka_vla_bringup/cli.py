"""The `franka-vla` command."""

from camera_calibration_tools.cli import app as calibrate
from franka_vla_bringup.commands.backdrops import backdrops
from franka_vla_bringup.commands.bake import bake
from franka_vla_bringup.commands.benchmark import benchmark
from franka_vla_bringup.commands.check import check
from franka_vla_bringup.commands.correct import correct
from franka_vla_bringup.commands.demo import demo
from franka_vla_bringup.commands.eval import evaluate
from franka_vla_bringup.commands.gripper import gripper
from franka_vla_bringup.commands.run import run
from franka_vla_bringup.commands.teleop import teleop
from franka_vla_bringup.commands.try_policy import try_policy
from franka_vla_client.cli import report
from franka_vla_core.support.command_line import new_app, run_app
from franka_vla_data.cli import convert, push, recompute_stats
from franka_vla_policy.cli import serve
from franka_vla_policy.inspection.command import inspect
from franka_vla_policy.learning.command import train
from franka_vla_policy.openpi_route.command import openpi
from sim_datagen.cli import generate, preview
from sim_datagen.train_command import train_expert

app = new_app("From a bare Franka to a vision-language-action policy running on it.")
for command in (demo, preview, generate, recompute_stats, push, train, serve, check, run, report):
    app.command()(command)
app.command("try")(try_policy)
app.command("eval")(evaluate)
app.command()(benchmark)
app.command()(correct)
app.command()(train_expert)
app.command()(convert)
app.command()(inspect)
app.command()(openpi)
app.command()(teleop)
app.command()(gripper)
app.command()(bake)
app.command()(backdrops)
app.add_typer(calibrate, name="calibrate")


def main() -> None:
    run_app(app)


if __name__ == "__main__":
    main()
