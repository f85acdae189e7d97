"""Recording one episode: images stream to the encoders, so memory does not grow with its length."""

from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import av
import numpy as np
from numpy.typing import ArrayLike
from pydantic import JsonValue

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.support.arrays import RgbImage
from franka_vla_data import staging
from franka_vla_data.columns import write_columns
from franka_vla_data.description import (
    EXTRA_PREFIX,
    TASK_EXTRA,
    Description,
    EpisodeDetails,
    read_description,
)
from franka_vla_data.info import ACTION, STATE
from franka_vla_data.labels import FrameLabels, LabelEncoder
from franka_vla_data.video import VideoEncoder

_SAMPLED_ROWS = 32
"""Image statistics count the pixels of a grid with about this many rows, in every frame."""


class EpisodeRecorder:
    """A context manager that records one episode. Leaving it without `finish` discards that.

    Args:
        folder: Where the episode appears, whole: a `DatasetWriter`'s `staging_folder`.
        description: That of the writer which is to commit it.
    """

    def __init__(self, folder: Path, description: Description) -> None:
        # The dataset that is extended may be coded otherwise than a new one.
        stored = read_description(folder.parent.parent)
        self._folder = folder
        self._description = description.stored_as(stored) if stored else description
        self._sizes = {
            name: (camera.intrinsics.width, camera.intrinsics.height)
            for name, camera in description.contract.cameras.items()
        }
        self._pixel_counts = {name: np.zeros((3, 256), np.int64) for name in self._sizes}
        self._videos: dict[CameraName, VideoEncoder] = {}
        self._labels: dict[CameraName, LabelEncoder] = {}
        self._frame_count = 0

    def __enter__(self) -> Self:
        with ExitStack() as cleanup:
            self._scratch = cleanup.enter_context(staging.scratch_folder(self._folder))
            cleanup.callback(self._abandon_encoders)
            for name, size in self._sizes.items():
                path = self._scratch / staging.video_name(name)
                self._videos[name] = VideoEncoder(
                    path, size, self._description.fps, self._description.pixel_format_of(name)
                )
                if self._description.labels:
                    path = self._scratch / staging.labels_name(name)
                    self._labels[name] = LabelEncoder(path, size)
            self._cleanup = cleanup.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._cleanup.close()

    def add_frame(
        self,
        images: Mapping[CameraName, RgbImage],
        labels: Mapping[CameraName, FrameLabels] | None = None,
    ) -> None:
        """Take one image from each of the contract's cameras, undistorted and at its size.

        Args:
            images: RGB, as uint8 of shape (height, width, 3).
            labels: Each camera's depth and segmentation, if the description has `labels`.

        Raises:
            ValueError: An image has another shape or type.
        """
        for name, (width, height) in self._sizes.items():
            if images[name].shape != (height, width, 3) or images[name].dtype != np.uint8:
                raise ValueError(
                    f"{name} must be uint8 of shape {(height, width, 3)}, "
                    f"not {images[name].dtype} of shape {images[name].shape}"
                )
        for name, video in self._videos.items():
            video.add(images[name])
            step = max(len(images[name]) // _SAMPLED_ROWS, 1)
            for channel, counts in enumerate(self._pixel_counts[name]):
                counts += np.bincount(images[name][::step, ::step, channel].ravel(), minlength=256)
        for name, encoder in self._labels.items():
            encoder.add((labels or {})[name])
        self._frame_count += 1

    def finish(
        self,
        states: ArrayLike,
        actions: ArrayLike,
        prompt: str,
        *,
        extras: Mapping[str, ArrayLike] | None = None,
        scene: dict[str, JsonValue] | None = None,
        notes: dict[str, JsonValue] | None = None,
    ) -> None:
        """Take a row of numbers for each frame added, and complete the folder.

        Args:
            states: Of shape (frames, state size), in the order and units of the contract.
            actions: Of shape (frames, action size), likewise.
            prompt: The instruction that the episode carries out.
            extras: For each of the description's `extras`, an array of shape (frames, dimensions).
            scene: What rebuilds a simulated episode's scene.
            notes: Anything else to keep with the episode.

        Raises:
            ValueError: There is no frame, a shape is wrong, or a number is not finite.
        """
        given = {EXTRA_PREFIX + name: values for name, values in (extras or {}).items()}
        if TASK_EXTRA not in self._description.extras:  # An older dataset has no such column.
            given.pop(EXTRA_PREFIX + TASK_EXTRA, None)
        given = {STATE: states, ACTION: actions} | given
        columns = {key: np.asarray(values, np.float32) for key, values in given.items()}
        shapes = {key: values.shape for key, values in columns.items()}
        expected = {
            key: (self._frame_count, len(names)) for key, names in self._description.columns.items()
        }
        if shapes != expected or self._frame_count == 0:
            raise ValueError(f"an episode needs frames, and the shapes {expected}, not {shapes}")
        if not all(np.isfinite(values).all() for values in columns.values()):
            raise ValueError("an episode must not hold NaN or infinity")
        details = EpisodeDetails(
            prompt=prompt,
            scene=scene,
            notes=notes or {},
            pixel_counts={name: counts.tolist() for name, counts in self._pixel_counts.items()},
        )
        for video in self._videos.values():
            video.finish()
        for encoder in self._labels.values():
            encoder.close()
        write_columns(self._scratch / staging.COLUMNS_FILE, columns)
        (self._scratch / staging.DETAILS_FILE).write_bytes(details.model_dump_json().encode())
        staging.publish(self._scratch, self._folder)

    def _abandon_encoders(self) -> None:
        encoders: list[VideoEncoder | LabelEncoder] = [*self._videos.values()]
        for encoder in (*encoders, *self._labels.values()):
            with suppress(OSError, av.FFmpegError):
                encoder.close()
