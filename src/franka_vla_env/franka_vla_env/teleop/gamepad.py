"""A PS4-style gamepad's layout. SDL maps other makes onto the same buttons."""

import os
from collections.abc import Sequence

import numpy as np
import pygame
from pygame._sdl2 import controller

from franka_vla_client import safeguards
from franka_vla_core.rig import Rig
from franka_vla_env.teleop.intent import Command, Intent

HELP = (
    "D-pad: x, y  |  R1, L1: z  |  left stick: roll, pitch  |  right stick: yaw  |  R2: gripper"
    "  |  L2: slow  |  hold Triangle: home",
    "Options: record  |  Cross: save  |  Circle: discard  |  Square: redo",
)
DEAD_ZONE = 0.2
"""A worn stick does not return to its centre."""
MAX_UNCHANGED_S = 2.0
"""A pad that is out of range reports nothing, exactly like one whose buttons are held."""
_BLUETOOTH = "0500"
"""How SDL's GUID of a device begins: with its bus."""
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
    """The first pad that is plugged in, now or later.

    `real_rig` is that of the real arm which it drives, if any. Such a pad must not be on
    Bluetooth. A radio dongle looks like a cable, so a pad that reports no change for a while
    counts as out of range. The rig can waive either, but not both for one pad.
    """

    def __init__(self, real_rig: Rig | None = None) -> None:
        if real_rig:
            os.environ["SDL_JOYSTICK_HIDAPI"] = "0"  # That driver reports every pad as USB.
        controller.init()
        self._real_rig = real_rig
        self._reported: tuple[object, ...] = ()
        self._unchanged_s = 0.0
        self.is_silent = False
        """Whether it seems held, and has reported no change for too long."""
        self.notice = ""
        """Why the pad does nothing, if there is a reason to tell."""
        self._pad: controller.Controller | None = None
        self._may_grip = False

    @property
    def is_plugged_in(self) -> bool:
        return self._pad is not None

    def close(self) -> None:
        self._let_go()
        controller.quit()

    def read(self, events: Sequence[pygame.Event]) -> Intent:
        """Call this once a step."""
        pad = self._pad = self._pad or _first_pad()
        self.notice, self.is_silent = "", False
        if pad is None or not pad.attached():
            self._let_go()
            self.notice = "No gamepad is plugged in. The keys work."
            return Intent()
        intent = self._intent(pad, events)
        rig = self._real_rig
        if rig is None:
            return intent
        is_wireless = pad.as_joystick().get_guid().startswith(_BLUETOOTH)
        is_waived = "wired_gamepad" in rig.guards.waive
        if is_wireless and not is_waived:
            lack = "This gamepad is on Bluetooth. Use a cable."
            self.notice = safeguards.refusal("wired_gamepad", lack, rig)
            return Intent()
        axes = [pad.get_axis(axis) for axis in range(pygame.CONTROLLER_AXIS_MAX)]
        reported = (*intent.axes, intent.home, intent.commands, *axes)
        is_same, self._reported = reported == self._reported, reported
        self._unchanged_s = self._unchanged_s + rig.policy.step_s if is_same else 0.0
        may_leave_range = is_wireless or not is_waived
        self.is_silent = may_leave_range and intent.moves and self._unchanged_s > MAX_UNCHANGED_S
        return intent

    def _intent(self, pad: controller.Controller, events: Sequence[pygame.Event]) -> Intent:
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
