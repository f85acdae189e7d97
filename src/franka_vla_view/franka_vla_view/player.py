"""Which instant of which timeline the page shows, as time passes and the user steers."""

# mypy does not see the setter of a control's `value`.
# mypy: disable-error-code="misc"

import threading
import time
from typing import Any

import viser

from franka_vla_core.errors import FrankaVlaError
from franka_vla_view.page import Page
from franka_vla_view.playlists import Playlist, damage_named
from franka_vla_view.timeline import Timeline

_FRAME_S = 1 / 15
_LISTING_S = 0.5
_MOST_BEHIND_S = 0.3
"""A log reaches the disk in steps of 0.2 s, so this is the least delay that plays smoothly."""


class Player:
    """Plays a playlist on a page.

    One thread calls `run`, or else `step`. The browsers' controls only leave wishes for it.
    """

    def __init__(self, server: viser.ViserServer, playlist: Playlist, follows: bool) -> None:
        self._server, self._playlist = server, playlist
        self.page = page = Page(server, playlist.noun, follows)
        self.timeline: Timeline | None = None
        self.index, self.time_s = -1, 0.0
        self._count, self._since_listing_s = 0, _LISTING_S
        self._wishes: dict[str, float] = {}
        self._shown: object = None
        page.index.on_update(lambda event: self._wish("index", event))
        page.time.on_update(lambda event: self._wish("time", event))
        page.plays.on_update(lambda event: self._wish("plays", event))
        page.say("Waiting for the start")

    def open(self, index: int, timeline: Timeline) -> None:
        self.index, self.timeline, self.time_s = index, timeline, 0.0
        self.page.index.max = max(index, self._count - 1)
        self.page.index.value, self.page.time.value = index, 0.0
        self.page.follows.value |= timeline.is_live

    def run(self, stop: threading.Event | None = None) -> None:
        """Play for as long as a browser is connected. Without one, this costs nothing."""
        stop, last_s = stop or threading.Event(), time.monotonic()
        while not stop.wait(max(last_s + _FRAME_S - time.monotonic(), _FRAME_S / 3)):
            elapsed_s, last_s = time.monotonic() - last_s, time.monotonic()
            if self._server.get_clients():
                self.step(min(elapsed_s, 1.0))

    def step(self, elapsed_s: float) -> None:
        """Move on by this much time, and bring the page up to date."""
        try:
            with damage_named(self._playlist):
                self._choose(elapsed_s)
                if self.timeline:
                    self._play(self.timeline, elapsed_s)
        except (FrankaVlaError, OSError) as error:
            self.timeline = None
            self.page.show_error(str(error))

    def _wish(self, name: str, event: viser.GuiEvent[Any]) -> None:
        if event.client is not None:  # Our own changes come here too.
            self._wishes[name] = event.target.value

    def _choose(self, elapsed_s: float) -> None:
        page, timeline, wanted = self.page, self.timeline, None
        self._since_listing_s += elapsed_s
        if is_listed := self._since_listing_s >= _LISTING_S:
            self._count, self._since_listing_s = self._playlist.count(), 0.0
            page.index.max, page.index.visible = max(self._count - 1, 0), self._count > 1
        if "index" in self._wishes:
            wanted, page.follows.value = int(self._wishes.pop("index")), False
        elif page.follows.value and is_listed and self._count:
            is_over = not timeline or (not timeline.is_live and self.time_s >= timeline.end_s)
            if is_over and self.index < self._count - 1:
                wanted = self._count - 1
        if wanted is not None:
            self.index = -1  # If it does not open, following tries again: it may be too new.
            self.open(wanted, self._playlist.timeline(wanted))

    def _play(self, timeline: Timeline, elapsed_s: float) -> None:
        page = self.page
        timeline.update()
        page.time.max = max(round(timeline.end_s + 0.005, 2), 0.01)
        plays = self._wishes.pop("plays", None)
        if plays and self.time_s >= timeline.end_s:
            self.time_s = 0.0
        elif plays is not None and not plays:
            page.follows.value = False
        if "time" in self._wishes:
            self.time_s = self._wishes.pop("time")
            page.plays.value = page.follows.value = False
        elif page.follows.value or page.plays.value:
            self.time_s += elapsed_s
            if page.follows.value and timeline.is_live:
                self.time_s = max(self.time_s, timeline.end_s - _MOST_BEHIND_S)
            page.time.value = round(min(self.time_s, timeline.end_s), 2)
        self.time_s = min(self.time_s, timeline.end_s)
        now = timeline, self.time_s, timeline.end_s, timeline.ending, page.chosen_column
        if now != self._shown:
            self._shown = now
            page.show(timeline, self.time_s)
