"""Command against state, over the seconds before the instant that is shown."""

from html import escape

import numpy as np
import viser
from viser import uplot

from franka_vla_view.timeline import Column, Timeline, rows_at

ALL = "All"
WINDOW_S = 8.0
_SAMPLES = 200
_HEIGHT_PIXELS = 150
_KEY = '<p style="margin: -0.5em 0.5em 0.75em; font-size: 0.75em; text-align: center">{}</p>'
_COLOURS = ("#4269d0", "#e08a00", "#ff725c", "#2aa198", "#3ca951", "#d65aa0", "#8c564b", "#666666")


class Charts:
    """A chart for each group of columns, or for the one column that the user has chosen."""

    def __init__(
        self, gui: viser.GuiApi, folder: viser.GuiFolderHandle, columns: list[Column]
    ) -> None:
        self._gui, self._folder, self.columns = gui, folder, columns
        with folder:
            names = [each.name for each in columns if each.group]
            self._choice = gui.add_dropdown("Show", [ALL, *names])
        self._charts: list[tuple[list[int], viser.GuiUplotHandle]] = []
        self._keys: list[viser.GuiHtmlHandle] = []
        self._chosen = ""

    @property
    def choice(self) -> str:
        return self._choice.value

    def remove(self) -> None:
        self._choice.remove()
        self._remove_charts()

    def show(self, timeline: Timeline, time_s: float) -> None:
        if self._chosen != self.choice:
            self._chosen = self.choice
            self._lay_out()
        times_s = np.linspace(max(time_s - WINDOW_S, 0), max(time_s, 0.01), _SAMPLES)
        scales = [each.scale for each in self.columns]
        # Or a column that stands still would fill its chart with noise.
        rows = (rows_at(each, times_s).round(4) for each in (timeline.states, timeline.commands))
        both = [each * scales for each in rows]
        for columns, chart in self._charts:
            chart.data = (times_s, *(each[:, column] for column in columns for each in both))

    def _lay_out(self) -> None:
        self._remove_charts()
        groups: dict[str, list[int]] = {}
        for index, each in enumerate(self.columns):
            if each.group and self._chosen in (ALL, each.name):
                groups.setdefault(each.group, []).append(index)
        for title, columns in groups.items():
            series = [uplot.Series(label="s")]
            for number, column in enumerate(columns):
                name, colour = self.columns[column].name, _COLOURS[number % len(_COLOURS)]
                series += [
                    uplot.Series(label=name, stroke=colour, width=2),
                    uplot.Series(label="command", stroke=colour, width=1.5, dash=(4, 4)),
                ]
            with self._folder:
                chart = self._gui.add_uplot(
                    tuple(np.tile([0.0, 1.0], (len(series), 1))),
                    tuple(series),
                    title=title,
                    scales={"x": uplot.Scale(time=False)},
                    legend=uplot.Legend(show=self._chosen != ALL),
                    height=_HEIGHT_PIXELS * (1 + (len(columns) > 2 or self._chosen != ALL)),
                )
                key = (
                    f'<b style="color: {line["stroke"]}">{escape(str(line["label"]))}</b>'
                    for line in series[1::2]
                )
                self._keys.append(self._gui.add_html(_KEY.format(" ".join(key))))
            self._charts.append((columns, chart))

    def _remove_charts(self) -> None:
        while self._charts:
            self._charts.pop()[1].remove()
            self._keys.pop().remove()
