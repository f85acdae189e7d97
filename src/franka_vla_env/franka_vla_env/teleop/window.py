"""The live view, which also reads the controls. They count only while it has the focus."""

from collections.abc import Mapping
from typing import Self

import pygame

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.errors import InputError
from franka_vla_core.rig import Rig
from franka_vla_env.display import LINE_HEIGHT, draw_cameras, open_window
from franka_vla_env.teleop import gamepad, keyboard
from franka_vla_env.teleop.intent import Command, Intent

_WIDTH, _PICTURE_HEIGHT = 1200, 300
_HELP = (*gamepad.HELP, *keyboard.HELP)


class Window:
    """The teleoperation window. `real_rig` is given where it drives a real arm."""

    def __init__(self, real_rig: Rig | None = None) -> None:
        self._real_rig = real_rig

    def __enter__(self) -> Self:
        size = (_WIDTH, _PICTURE_HEIGHT + (len(_HELP) + 3) * LINE_HEIGHT)
        try:
            self._screen, self._font = open_window(size, "franka-vla teleop")
        except pygame.error as error:
            raise InputError(
                f"The teleoperation window cannot open: {error}. "
                "Run this on a desktop, at the computer beside the arm."
            ) from error
        pygame.key.stop_text_input()  # Or holding a letter could open an input method's menu.
        self._help = [self._font.render(line, True, "gray60") for line in _HELP]
        self._keyboard, self._gamepad = keyboard.Keyboard(), gamepad.Gamepad(self._real_rig)
        self._has_focus = pygame.key.get_focused()
        self._awaits_release = True
        return self

    def __exit__(self, *_: object) -> None:
        self._gamepad.close()
        pygame.quit()

    def read(self) -> Intent:
        """After any interruption, nothing moves until every control has been let go."""
        events, had_pad = pygame.event.get(), self._gamepad.is_plugged_in
        intent = self._keyboard.read(events) + self._gamepad.read(events)
        for event in events:
            if event.type == pygame.QUIT:
                return Intent(commands=(Command.QUIT,))
            if event.type in (pygame.WINDOWFOCUSGAINED, pygame.WINDOWFOCUSLOST):
                self._has_focus = event.type == pygame.WINDOWFOCUSGAINED
                self._awaits_release = True
        if not self._has_focus:
            return Intent()
        self._awaits_release |= had_pad != self._gamepad.is_plugged_in or self._gamepad.is_silent
        self._awaits_release &= intent.moves
        return Intent(commands=intent.commands) if self._awaits_release else intent

    def forget(self) -> bool:
        """Drop what was pressed while nobody looked, and tell whether it was to quit."""
        commands = self.read().commands
        self._awaits_release = True
        return Command.QUIT in commands

    def show(self, frames: Mapping[CameraName, CameraFrame], status: str, recording: bool) -> None:
        screen, font = self._screen, self._font
        text_y = screen.height - (len(_HELP) + 3) * LINE_HEIGHT
        draw_cameras(screen, font, frames, text_y)
        lines = [
            font.render(status, True, "tomato" if recording else "white"),
            font.render(self._notice(), True, "gold"),
            *self._help,
        ]
        for index, line in enumerate(lines):
            screen.blit(line, (12, text_y + (index + 0.5) * LINE_HEIGHT))
        pygame.display.flip()

    def _notice(self) -> str:
        if not self._has_focus:
            return "The controls are off. Click this window."
        if self._gamepad.is_silent:
            return "The gamepad reports nothing, and may be out of range. Let go, and press again."
        if self._awaits_release:
            return "Let go of all controls first."
        return self._gamepad.notice
