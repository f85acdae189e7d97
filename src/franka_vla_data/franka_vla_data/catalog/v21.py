"""LeRobot v2.1, which lists episodes, their statistics and prompts in JSON Lines files."""

import json
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

from franka_vla_data.catalog.entry import Entry, VideoSpan
from franka_vla_data.files import read_json_lines, reading
from franka_vla_data.info import FILES_PER_CHUNK, Info
from franka_vla_data.statistics import Statistics


class CatalogV21:
    data_path = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video_path = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

    def __init__(self, root: Path) -> None:
        self._root = root
        self._episodes_file = root / "meta/episodes.jsonl"
        self._statistics_file = root / "meta/episodes_stats.jsonl"
        self._prompts_file = root / "meta/tasks.jsonl"

    def entries(self, info: Info) -> Iterator[Entry]:
        first_frame = 0
        with reading(self._episodes_file):
            for row in sorted(read_json_lines(self._episodes_file), key=_episode_index):
                index, length = _episode_index(row), int(row["length"])
                position = {"episode_chunk": index // info.chunks_size, "episode_index": index}
                videos = {
                    key: VideoSpan(
                        (info.video_path or "").format(video_key=key, **position), 0, None
                    )
                    for key in info.video_keys
                }
                data_file = info.data_path.format(**position)
                yield Entry(index, first_frame, length, list(row["tasks"]), data_file, videos)
                first_frame += length

    def prompts(self) -> dict[int, str]:
        with reading(self._prompts_file):
            rows = read_json_lines(self._prompts_file)
            return {int(row["task_index"]): str(row["task"]) for row in rows}

    def statistics(self, info: Info) -> Iterator[Statistics]:
        count = 0
        with reading(self._statistics_file):
            for row in read_json_lines(self._statistics_file):
                count += 1
                yield {key: dict(figures) for key, figures in dict(row["stats"]).items()}
            if count < info.total_episodes:
                raise ValueError(f"it has statistics of {count} of {info.total_episodes} episodes")

    def place(self, template: str, episode: int, video_key: str = "") -> Path:
        return self._root / template.format(
            episode_chunk=episode // FILES_PER_CHUNK, episode_index=episode, video_key=video_key
        )

    def format_fields(self, info: Info) -> dict[str, Any]:
        return {
            "total_videos": info.total_episodes * len(info.video_keys),
            "total_chunks": -(-info.total_episodes // FILES_PER_CHUNK),
        }

    def add_prompt(self, prompts: Sequence[str]) -> None:
        _append(self._prompts_file, {"task_index": len(prompts) - 1, "task": prompts[-1]})

    def add_episode(
        self, info: Info, length: int, prompt: str, statistics: Statistics, data: Path
    ) -> None:
        index = info.total_episodes
        _append(self._statistics_file, {"episode_index": index, "stats": statistics})
        row = {"episode_index": index, "tasks": [prompt], "length": length}
        _append(self._episodes_file, row, move=(data, self.place(self.data_path, index)))

    def truncate(self, episodes: int, prompts: Sequence[str]) -> None:
        self.place(self.data_path, episodes).unlink(missing_ok=True)
        _keep_lines(self._episodes_file, episodes)
        _keep_lines(self._statistics_file, episodes)
        _keep_lines(self._prompts_file, len(prompts))


def _episode_index(row: dict[str, Any]) -> int:
    return int(row["episode_index"])


def _append(path: Path, row: dict[str, Any], move: tuple[Path, Path] | None = None) -> None:
    """Add a line. lerobot refuses a data file without its line, and a line without its file, so
    nothing slow lies between the two."""
    line = json.dumps(row).encode() + b"\n"
    with path.open("ab") as file:
        if move:
            move[0].replace(move[1])
        file.write(line)
        file.flush()
        os.fsync(file.fileno())


def _keep_lines(path: Path, count: int) -> None:
    if path.exists():
        with path.open("rb") as lines:
            size = sum(map(len, islice(lines, count)))
        if size < path.stat().st_size:
            os.truncate(path, size)
