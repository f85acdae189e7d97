"""Gathering the episodes of a v3.0 dataset into large files.

An episode is committed with files of its own, named by its index. Later, the files of a group of
episodes replace those of its first: they begin with the same frames, so the dataset is whole at
every moment. Then the lists are pointed there, and the other files are deleted. Groups follow from
the numbers of episodes and frames alone, so the result is the same wherever a run was stopped.
"""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby, takewhile
from math import prod
from pathlib import Path

from franka_vla_data import staging
from franka_vla_data.catalog import Entry
from franka_vla_data.catalog.v30 import CatalogV30, position_columns
from franka_vla_data.description import details_path
from franka_vla_data.episode_files import EpisodeFiles, details_line, shared_details_path
from franka_vla_data.episode_rows import write_rows
from franka_vla_data.info import FILES_PER_CHUNK, Info
from franka_vla_data.video_clips import Clip, coding_of, write_clips

FILE_BYTES = 200_000_000
"""lerobot's size for a video file. Ours come near it with pictures as the simulator draws them."""
MAX_FILE_FRAMES = 100_000
_VIDEO_BYTES_PER_VALUE = 0.05
_PICTURE_BYTES_PER_VALUE = 0.5


class Gatherer:
    """Gathers the newest group of a dataset's episodes. After an interruption, it goes on."""

    def __init__(self, root: Path, scratch: Path) -> None:
        """Files are made in folders beside `scratch`, on the same disk."""
        self._root, self._scratch, self._catalog = root, scratch, CatalogV30(root)

    def after_commit(self, info: Info, length: int) -> None:
        """Gather the groups that the episode just counted, of `length` frames, has filled."""
        last = (info.total_episodes - 1, info.total_frames - length)
        following = (info.total_episodes, info.total_frames)
        for key in (None, *info.video_keys):
            if _group(info, key, *last) != _group(info, key, *following):
                self._gather(info, key)

    def gather(self, info: Info) -> None:
        """Gather the newest groups, however small."""
        for key in (None, *info.video_keys) if info.total_episodes else ():
            self._gather(info, key)

    def _gather(self, info: Info, video_key: str | None) -> None:
        newest_first = self._catalog.newest_first(info)
        last = next(newest_first)
        group = _group(info, video_key, last.index, last.first_frame)
        earlier = takewhile(
            lambda each: _group(info, video_key, each.index, each.first_frame) == group,
            newest_first,
        )
        members = [last, *earlier][::-1]
        if video_key is None:
            self._gather_data(members)
            return
        files = dict.fromkeys(each.videos[video_key].file for each in members)
        codings = {file: coding_of(self._root / file) for file in files}
        # Another release of the encoder may describe its frames otherwise.
        for _, run in groupby(members, lambda each: codings[each.videos[video_key].file]):
            self._gather_video(info, video_key, list(run))

    def _gather_data(self, members: Sequence[Entry]) -> None:
        first, reader = members[0], EpisodeFiles(self._root, ())
        loose = [details_path(self._root, each.index) for each in members]
        if any(path.exists() for path in loose):
            texts = (
                (each.index, reader.details_text(each.index, each.data_file)) for each in members
            )
            lines = (details_line(index, text) for index, text in texts if text)
            target = shared_details_path(self._root, first.data_file)
            self._replace(target, lambda path: _write_lines(path, lines))
        if members[-1].data_file != first.data_file:
            episodes = {
                self._root / file: [each.index for each in sharing]
                for file, sharing in groupby(members, lambda each: each.data_file)
            }
            self._replace(self._root / first.data_file, lambda path: write_rows(episodes, path))
            place = position_columns(first.index, "data/")
            self._catalog.update({each.index: place for each in members})
        self._delete_own_files(self._catalog.data_path, members)
        for path in loose:
            path.unlink(missing_ok=True)

    def _gather_video(self, info: Info, key: str, members: Sequence[Entry]) -> None:
        first = members[0]
        if members[-1].videos[key].file != first.videos[key].file:
            clips = []
            for file, run in groupby(members, lambda each: each.videos[key].file):
                sharing = list(run)
                count = sum(each.length for each in sharing)
                clips.append(Clip(self._root / file, sharing[0].videos[key].start_s, count))
            self._replace(clips[0].path, lambda path: write_clips(clips, path, info.fps))
            prefix = f"videos/{key}/"
            self._catalog.update(
                {
                    each.index: position_columns(first.index, prefix)
                    | {
                        f"{prefix}from_timestamp": (each.first_frame - first.first_frame)
                        / info.fps,
                        f"{prefix}to_timestamp": (each.end_frame - first.first_frame) / info.fps,
                    }
                    for each in members
                }
            )
        self._delete_own_files(self._catalog.video_path, members, key)

    def _replace(self, target: Path, write: Callable[[Path], object]) -> None:
        with staging.scratch_folder(self._scratch) as folder:
            write(folder / target.name)
            staging.flush_to_disk(folder / target.name)
            target.parent.mkdir(parents=True, exist_ok=True)
            (folder / target.name).replace(target)

    def _delete_own_files(self, template: str, members: Sequence[Entry], key: str = "") -> None:
        for each in members[1:]:
            self._catalog.place(template, each.index, key).unlink(missing_ok=True)


def _write_lines(path: Path, lines: Iterable[bytes]) -> None:
    with path.open("wb") as file:
        file.writelines(lines)


def _group(info: Info, video_key: str | None, index: int, first_frame: int) -> tuple[int, int]:
    """Episodes share a file of data, or of a camera's video, where this is equal."""
    if video_key:
        frame_bytes = _VIDEO_BYTES_PER_VALUE * prod(info.features[video_key].shape)
    else:
        values = sum(prod(info.features[key].shape) for key in info.picture_keys)
        frame_bytes = _PICTURE_BYTES_PER_VALUE * values
    frames = int(FILE_BYTES / max(frame_bytes, FILE_BYTES / MAX_FILE_FRAMES)) or 1
    return index // FILES_PER_CHUNK, first_frame // frames
