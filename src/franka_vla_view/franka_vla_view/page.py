"""The page: the controls, the pictures, the charts and the 3D scene, for one instant at a time."""

from html import escape

import numpy as np
import viser

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.support.arrays import RgbImage
from franka_vla_sim.stored.trace import RecordedScene
from franka_vla_view.cell import ViewedCell
from franka_vla_view.charts import Charts
from franka_vla_view.drawing import ASKED, COMMANDED, REFUSED, CellDrawing
from franka_vla_view.timeline import Timeline, row_at

_TEXT = '<p style="margin: 0 0.75em 0.5em; font-size: 0.85em; overflow-wrap: anywhere">{}</p>'
_KEY = (
    f'<b style="color: rgb{ASKED}">━</b> the path that is asked for, '
    f'<b style="color: rgb{REFUSED}">━</b> if refused<br>'
    f'<b style="color: rgb{COMMANDED}">●</b> the target that is being played'
)
_MAX_TEXT = 1000
_FOV_RAD = 0.85
_SMALLEST_WIDTH = 256
_NO_CELL = "Nothing says which robot this is. Give --rig to see it."
_NO_MESHES = "The robot is drawn as its joints. Give --rig to see its shape."


class Page:
    """What the browsers show. All that are connected see the same, and share the controls."""

    def __init__(self, server: viser.ViserServer, noun: str, follows: bool) -> None:
        self._server, gui = server, server.gui
        gui.configure_theme(show_logo=False, show_share_button=False)
        self._words = gui.add_html("")
        self.index = gui.add_number(noun, 0, min=0, max=0, step=1, visible=False)
        self.time = gui.add_slider("Time, s", 0.0, 0.01, 0.01, 0.0)
        self.plays = gui.add_checkbox("Play", True)
        self.follows = gui.add_checkbox("Follow live", follows, hint="Show the newest there is.")
        gui.add_html(_TEXT.format(_KEY))
        self._chart_folder = gui.add_folder("Command (dashed) against state")
        gui.main_panel.dock_right()
        gui.main_panel.set_width(400)
        panel = gui.add_panel()
        self._picture_tab = panel.add_tab("What the policy gets")
        panel.dock_left()
        panel.set_width(280)
        self._pictures: dict[CameraName, tuple[RgbImage, viser.GuiImageHandle]] = {}
        self._drawing: CellDrawing | None = None
        self._scene: RecordedScene | None = None
        self._charts: Charts | None = None

    @property
    def chosen_column(self) -> str | None:
        return self._charts.choice if self._charts else None

    def say(self, heading: str, *sentences: str) -> None:
        """All of it may be a stranger's text."""
        first, *rest = (escape(each[:_MAX_TEXT]) for each in (heading, *sentences))
        lines = [f"<b>{first}</b>", *filter(None, rest)]
        # viser cannot send a lone surrogate, and would then send nothing more.
        self._words.content = _TEXT.format("<br>".join(lines)).encode(errors="replace").decode()

    def show_error(self, message: str) -> None:
        """Take away the pictures and the charts, which are of something else."""
        self.say("This cannot be shown", message)
        self._show_pictures({})
        if self._charts:
            self._charts.remove()
        self._charts = None

    def show_cell(self, cell: ViewedCell | None) -> None:
        if cell == (self._drawing and self._drawing.cell):
            return
        if self._drawing:
            self._drawing.remove()
        self._drawing, self._scene = CellDrawing(self._server.scene, cell) if cell else None, None
        if self._drawing and cell:
            is_mobile, camera = bool(cell.chain.base), self._server.initial_camera
            camera.position = (-1.0, -2.6, 2.0) if is_mobile else (1.3, -1.5, 1.0)
            camera.look_at, camera.fov = (0.7, 0, -0.1) if is_mobile else (0.4, 0, 0.25), _FOV_RAD
            if robot := cell.robot:
                home = np.r_[robot.with_arm_at(robot.arm.home_rad), robot.finger_travel_m]
                self._drawing.show(home, None, None, None)

    def show(self, timeline: Timeline, time_s: float) -> None:
        cell = timeline.cell
        lack = _NO_CELL if cell is None else "" if cell.robot else _NO_MESHES
        self.say(timeline.prompt or "No prompt", timeline.ending, lack)
        self.show_cell(cell)
        if self._charts is None or self._charts.columns != timeline.columns:
            if self._charts:
                self._charts.remove()
            self._charts = Charts(self._server.gui, self._chart_folder, timeline.columns)
        if (state := row_at(timeline.states, time_s)) is None:
            return
        pictures, path = timeline.pictures(time_s), timeline.asked_path(time_s)
        with self._server.atomic():
            self._show_pictures(pictures)
            self._charts.show(timeline, time_s)
            if drawing := self._drawing:
                if self._scene is not timeline.scene:
                    self._scene = timeline.scene
                    drawing.set_scene(self._scene)
                command, parts = (
                    row_at(s, time_s) for s in (timeline.commands, timeline.part_poses)
                )
                drawing.show(state, command, path, parts)

    def _show_pictures(self, pictures: dict[CameraName, RgbImage]) -> None:
        for name in self._pictures.keys() - pictures.keys():
            self._pictures.pop(name)[1].remove()
        for name, picture in pictures.items():
            last, handle = self._pictures.get(name, (None, None))
            if picture is last:
                continue
            times = -(-_SMALLEST_WIDTH // picture.shape[1])  # Whole pixels, as the policy has them.
            enlarged = picture.repeat(times, axis=0).repeat(times, axis=1)
            if handle is None:
                with self._picture_tab:
                    handle = self._server.gui.add_image(
                        enlarged, label=name, format="jpeg", jpeg_quality=90
                    )
            else:
                handle.image = enlarged
            self._pictures[name] = picture, handle
