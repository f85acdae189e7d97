"""Opening a window on the desktop, and drawing the cameras' pictures in it."""

import os
from collections.abc import Mapping

import pygame

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_env.pictures import side_by_side

LINE_HEIGHT = 24
_UNSEEN_DRIVERS = ("offscreen", "dummy")


def open_window(size: tuple[int, int], title: str) -> tuple[pygame.Surface, pygame.Font]:
    """Return a new window and a font for it, or raise `pygame.error`."""
    # SDL would otherwise draw through GLX, and the simulator's EGL hangs beside that.
    os.environ["SDL_FRAMEBUFFER_ACCELERATION"] = "0"
    try:
        pygame.display.init()
        if pygame.display.get_driver() in _UNSEEN_DRIVERS and not os.getenv("SDL_VIDEODRIVER"):
            raise pygame.error("there is no display")
        screen = pygame.display.set_mode(size, pygame.RESIZABLE)
    except pygame.error:
        pygame.quit()
        raise
    pygame.display.set_caption(title)
    pygame.font.init()
    return screen, pygame.Font(None, LINE_HEIGHT)


def draw_cameras(
    screen: pygame.Surface, font: pygame.Font, frames: Mapping[CameraName, CameraFrame], room: int
) -> None:
    """Clear the window, and draw the pictures with their names in a row at most `room` high."""
    screen.fill("black")
    aspects = [frame.intrinsics.width / frame.intrinsics.height for frame in frames.values()]
    height = max(min(room, int(screen.width / sum(aspects))), LINE_HEIGHT)
    row = side_by_side(frames.values(), height)
    screen.blit(pygame.image.frombuffer(row.data, (row.shape[1], height), "RGB"))
    for index, name in enumerate(frames):
        label = font.render(f" {name} ", True, "white", "black")
        screen.blit(label, (height * sum(aspects[:index]), 0))
