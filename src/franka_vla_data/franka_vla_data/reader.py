"""Reading a LeRobot dataset, v3.0, v2.1 or v2.0, ours or anybody's."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from franka_vla_core.cameras.camera import CameraName
from franka_vla_core.contract import Contract
from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import IntArray, RgbImage
from franka_vla_data.catalog import CATALOGS, Entry
from franka_vla_data.columns import Columns
from franka_vla_data.description import EpisodeDetails, contract_in, read_description
from franka_vla_data.episode_files import EpisodeFiles
from franka_vla_data.info import ACTION, OPENPI_KEYS, STATE, read_info
from franka_vla_data.labels import FrameLabels, decode_labels, labels_path
from franka_vla_data.pictures import decode_pictures
from franka_vla_data.video import decode_frames


@dataclass(frozen=True)
class Episode:
    """One episode's numbers, prompt and details. Its pictures are read from the `Dataset`."""

    columns: Columns
    """Every feature that is one number or a vector, of shape (frames, dimensions)."""
    prompt: str
    details: EpisodeDetails | None
    """None for an episode that somebody else's tool wrote."""

    @property
    def states(self) -> NDArray[np.float32]:
        return self._column(STATE)

    @property
    def actions(self) -> NDArray[np.float32]:
        return self._column(ACTION)

    @property
    def scene(self) -> dict[str, JsonValue] | None:
        return self.details.scene if self.details else None

    def _column(self, key: str) -> NDArray[np.float32]:
        for name in (key, OPENPI_KEYS[key]):
            if name in self.columns:
                return self.columns[name].astype(np.float32, copy=False)
        raise InputError(f"The dataset has no '{key}'. It has {', '.join(self.columns)}.")


class Dataset:
    """A LeRobot dataset, with the episodes that were complete when it was opened.

    Args:
        root: The folder that holds `meta/`. A generator may be adding episodes to it.

    Raises:
        InputError: Here and in each method, for a missing or damaged file, episode or camera.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self.info = read_info(root)
        self.description = read_description(root)
        self.catalog = CATALOGS[self.info.codebase_version](root)
        self._listed_ns = self._last_change_ns()
        self.listed = list(self.catalog.entries(self.info))
        self.entries = {entry.index: entry for entry in self.listed}
        self.files = EpisodeFiles(root, self.info.numeric_keys)

    @cached_property
    def contract(self) -> Contract | None:
        return self.description.contract if self.description else contract_in(self.info, self.root)

    @property
    def episode_count(self) -> int:
        return self.info.total_episodes

    @cached_property
    def prompts(self) -> dict[int, str]:
        """Each prompt by its `task_index`."""
        return self.catalog.prompts()

    def episode(self, index: int) -> Episode:
        """Return the episode with this index, from 0 to `episode_count` - 1."""
        columns = self.columns(index)
        # As lerobot does: a prompt that was corrected in the list of prompts counts.
        task_index = int(columns["task_index"][0, 0]) if "task_index" in columns else None
        if task_index is None or task_index not in self.prompts:
            raise InputError(
                f"{self.root}/meta has no prompt for episode {index}. "
                f"Run `franka-vla check {self.root}`."
            )
        return Episode(columns, self.prompts[task_index], self.details(index))

    def details(self, index: int) -> EpisodeDetails | None:
        if self.description is None or index not in self.entries:
            return None
        return self.files.details(index, self.located(self.entries[index]).data_file)

    def columns(self, index: int) -> Columns:
        return self.frames_of(self.entry(index))

    def frames_of(self, entry: Entry) -> Columns:
        return self.files.columns(entry.index, entry.data_file)

    def images(self, index: int, key: str, first: int = 0) -> Iterator[RgbImage]:
        """Yield an episode's frames of a camera, such as `observation.images.wrist`.

        Each is RGB, as uint8 of shape (height, width, 3). They begin with frame `first`.
        """
        entry = self.entry(index)
        if not 0 <= first < entry.length:
            raise InputError(
                f"Episode {index} of {self.root} has no frame {first}. "
                f"Choose from 0 to {entry.length - 1}."
            )
        if key in self.info.picture_keys:
            rows = self.files.rows(index, entry.data_file)[first:]
            return decode_pictures(self.root / entry.data_file, key, range(rows[0], rows[-1] + 1))
        if key not in entry.videos:
            cameras = ", ".join([*entry.videos, *self.info.picture_keys])
            remedy = f"Use {cameras}." if cameras else "It has no pictures at all."
            raise InputError(f"{self.root} has no camera '{key}'. {remedy}")
        span, fps = entry.videos[key], self.info.fps
        start_s = span.start_s + first / fps
        return decode_frames(self.root / span.file, start_s, entry.length - first, fps)

    def labels(self, index: int, camera: CameraName) -> Iterator[FrameLabels]:
        """Yield the depth and segmentation of each of an episode's frames."""
        if self.description is None or not self.description.labels:
            raise InputError(f"{self.root} has no depth or segmentation. Generate with --labels.")
        cameras = self.description.contract.cameras
        if camera not in cameras:
            raise InputError(f"{self.root} has no camera '{camera}'. Use {', '.join(cameras)}.")
        lens = cameras[camera].intrinsics
        path = labels_path(self.root, self.entry(index).index, camera)
        return decode_labels(path, (lens.width, lens.height))

    def _listed(self, index: int) -> Entry:
        if not 0 <= index < self.episode_count:
            raise InputError(
                f"{self.root} has no episode {index}. Choose from 0 to {self.episode_count - 1}."
            )
        if index not in self.entries:
            raise InputError(
                f"{self.root}/meta does not list episode {index}. "
                "Copy or download the dataset again."
            )
        return self.entries[index]

    def entry_lengths(self) -> IntArray:
        """Return how many frames `meta/` gives each episode."""
        return np.array([self._listed(index).length for index in range(self.episode_count)], int)

    def entry(self, index: int) -> Entry:
        return self.located(self._listed(index))

    def located(self, entry: Entry) -> Entry:
        """Return where a listed episode lies now. A writer may have gathered it since."""
        entry = self.entries[entry.index]
        files = (entry.data_file, *(span.file for span in entry.videos.values()))
        if not all((self.root / file).exists() for file in files):
            changed_ns = self._last_change_ns()
            if changed_ns != self._listed_ns:
                fresh, self._listed_ns = self.catalog.entries(self.info), changed_ns
                self.entries.update(
                    (each.index, each) for each in fresh if each.index in self.entries
                )
        return self.entries[entry.index]

    def _last_change_ns(self) -> int:
        """A list is replaced and never edited, which changes the time of its folder."""
        folders = self.root.glob("meta/episodes/*/")
        return max((folder.stat().st_mtime_ns for folder in folders), default=0)
