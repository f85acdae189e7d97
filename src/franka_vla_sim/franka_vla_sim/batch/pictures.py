"""What draws the worlds of a batch, and the one that does it with OpenGL."""

from collections import OrderedDict
from collections.abc import Iterator, Sequence
from typing import Protocol

from franka_vla_core.cameras.camera import CameraFrame, CameraName
from franka_vla_core.rig import Rig
from franka_vla_sim.appearance.looks import Looks
from franka_vla_sim.layout import Layout
from franka_vla_sim.rendering.renderer import Renderer
from franka_vla_sim.world import Labels, WorldState


class BatchRenderer(Protocol):
    """Draws states of some scenes, as ideal cameras see them. Each has its scene's number."""

    def pictures(
        self, shown: Sequence[tuple[int, WorldState]], cameras: Sequence[CameraName]
    ) -> Iterator[dict[CameraName, CameraFrame]]: ...

    def labels(
        self, scene: int, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]: ...

    def close(self) -> None: ...


class OpenGlRenderers:
    """The `BatchRenderer` that keeps the `size` scenes that it drew last loaded."""

    def __init__(
        self,
        rig: Rig,
        image_size: tuple[int, int] | None,
        scenes: Sequence[tuple[Layout, Looks]],
        size: int,
    ) -> None:
        self._rig, self._image_size, self._scenes, self._size = rig, image_size, scenes, size
        self._loaded = OrderedDict[int, Renderer]()

    def pictures(
        self, shown: Sequence[tuple[int, WorldState]], cameras: Sequence[CameraName]
    ) -> Iterator[dict[CameraName, CameraFrame]]:
        return (self._of(scene).pictures(state, cameras) for scene, state in shown)

    def labels(
        self, scene: int, state: WorldState, cameras: Sequence[CameraName]
    ) -> dict[CameraName, Labels]:
        return self._of(scene).labels(state, cameras)

    def close(self) -> None:
        while self._loaded:
            self._loaded.popitem()[1].close()

    def _of(self, scene: int) -> Renderer:
        if scene not in self._loaded:
            is_full = len(self._loaded) >= self._size
            renderer = (
                self._loaded.popitem(last=False)[1]
                if is_full
                else Renderer(self._rig, self._image_size)
            )
            renderer.load(*self._scenes[scene])
            self._loaded[scene] = renderer
        self._loaded.move_to_end(scene)
        return self._loaded[scene]
