"""The window that shows the simulated cameras, where there is a desktop."""

from collections.abc import Mapping

import pygame

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_env.display import LINE_HEIGHT, draw_cameras, open_window

_SIZE = (1200, 450 + 2 * LINE_HEIGHT)


class Window:
    """Making one raises `pygame.error` where there is no desktop."""

    def __init__(self) -> None:
        self._screen, self._font = open_window(_SIZE, "franka-vla try")
        self.was_closed = False

    def show(self, frames: Mapping[CameraName, CameraFrame], caption: str) -> None:
        self.was_closed |= any(event.type == pygame.QUIT for event in pygame.event.get())
        screen, font = self._screen, self._font
        draw_cameras(screen, font, frames, screen.height - 2 * LINE_HEIGHT)
        text = font.render(caption, True, "white")
        screen.blit(text, (12, screen.height - 1.5 * LINE_HEIGHT))
        pygame.display.flip()

    def close(self) -> None:
        pygame.quit()
