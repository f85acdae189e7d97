"""A PS4-style gamepad's layout. SDL maps other makes onto the same buttons."""

from collections.abc import Sequence

import numpy as np
import pygame
from pygame._sdl2 import controller

from franka_vla_bringup.teleop.intent import Command, Intent

HELP = (
    "D-pad: x, y  |  R1, L1: z  |  left stick: roll, pitch  |  right stick: yaw  |  R2: gripper"
    "  |  L2: slow  |  hold Triangle: home",
    "Options: record  |  Cross: save  |  Circle: discard  |  Square: redo",
)
DEAD_ZONE = 0.2
"""A worn stick does not return to its centre."""
_PULLED, _RELEASED = 0.6, 0.3
_FULL_SCALE = 32768
_SHIFTS = (
    (pygame.CONTROLLER_BUTTON_DPAD_UP, pygame.CONTROLLER_BUTTON_DPAD_DOWN),
    (pygame.CONTROLLER_BUTTON_DPAD_LEFT, pygame.CONTROLLER_BUTTON_DPAD_RIGHT),
    (pygame.CONTROLLER_BUTTON_RIGHTSHOULDER, pygame.CONTROLLER_BUTTON_LEFTSHOULDER),
)
_TURNS = (
    (pygame.CONTROLLER_AXIS_LEFTX, -1),
    (pygame.CONTROLLER_AXIS_LEFTY, 1),
    (pygame.CONTROLLER_AXIS_RIGHTX, -1),
)
"""With these signs, the fingers of a hand that points down swing the way the left stick leans."""
_COMMANDS = {
    pygame.CONTROLLER_BUTTON_START: Command.RECORD,
    pygame.CONTROLLER_BUTTON_A: Command.SAVE,
    pygame.CONTROLLER_BUTTON_B: Command.DISCARD,
    pygame.CONTROLLER_BUTTON_X: Command.REDO,
}


class Gamepad:
    """The first pad that is plugged in, now or later."""

    def __init__(self) -> None:
        controller.init()
        self._pad: controller.Controller | None = None
        self._may_grip = False

    @property
    def is_plugged_in(self) -> bool:
        return self._pad is not None

    def close(self) -> None:
        self._let_go()
        controller.quit()

    def read(self, events: Sequence[pygame.Event]) -> Intent:
        pad = self._pad = self._pad or _first_pad()
        if pad is None or not pad.attached():
            self._let_go()
            return Intent()
        pressed = [event.button for event in events if event.type == pygame.CONTROLLERBUTTONDOWN]
        commands = [_COMMANDS[button] for button in pressed if button in _COMMANDS]
        trigger = pad.get_axis(pygame.CONTROLLER_AXIS_TRIGGERRIGHT) / _FULL_SCALE
        if self._may_grip and trigger > _PULLED:
            commands.append(Command.GRIPPER)
        self._may_grip = trigger <= _PULLED if self._may_grip else trigger < _RELEASED
        shifts = [pad.get_button(more) - pad.get_button(less) for more, less in _SHIFTS]
        leans = np.array([sign * pad.get_axis(axis) / _FULL_SCALE for axis, sign in _TURNS])
        turns = np.sign(leans) * np.maximum(np.abs(leans) - DEAD_ZONE, 0) / (1 - DEAD_ZONE)
        return Intent(
            axes=np.r_[shifts, turns],
            slow=pad.get_axis(pygame.CONTROLLER_AXIS_TRIGGERLEFT) / _FULL_SCALE > _RELEASED,
            home=pad.get_button(pygame.CONTROLLER_BUTTON_Y),
            commands=tuple(commands),
        )

    def _let_go(self) -> None:
        if self._pad:
            self._pad.quit()
        self._pad, self._may_grip = None, False


def _first_pad() -> controller.Controller | None:
    for index in range(controller.get_count()):
        if controller.is_controller(index):
            return controller.Controller(index)
    return None
