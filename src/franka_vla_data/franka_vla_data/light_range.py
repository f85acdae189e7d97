"""Whether a lab's real pictures lie within a dataset's, by seven plain measures of their light."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from franka_vla_core.cameras.photos import fitted, picture_files, read_photo
from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_data.description import image_key
from franka_vla_data.reader import Dataset

PICTURES = 240
"""Of each camera, spread over the episodes."""
MAX_PHOTOS = 2000
MIN_EPISODES = 50
"""Each has one light, so fewer leave out much of what the ranges allow."""
_WIDTH = 224
_USUAL_PERCENTILES = (2, 98)
_GOLDEN_STEP = 0.618034
# For each measure: the words for too little and for too much, and the range that moves it.
_WAYS = (
    ("darker", "brighter", "exposure"),
    ("lower in contrast", "higher in contrast", "contrast"),
    ("blacker in the shadows", "paler in the shadows", "black_level"),
    ("duller in the highlights", "brighter in the highlights", "exposure"),
    ("greener", "redder", "white_balance_error"),
    ("bluer", "yellower", "white_balance_error"),
    ("less detailed", "more detailed", "clutter and defocus_pixels"),
)


def light_measures(rgb: RgbImage) -> FloatArray:
    """Return, in CIELAB, the mean, spread and both ends of lightness, both casts, and detail."""
    light, red, yellow = cv2.split(cv2.cvtColor(rgb.astype(np.float32) / 255, cv2.COLOR_RGB2Lab))
    slope = np.hypot(cv2.Sobel(light, -1, 1, 0), cv2.Sobel(light, -1, 0, 1)) / 8
    ends = np.percentile(np.asarray(light, float), (5, 95))
    return np.array([light.mean(), light.std(), *ends, red.mean(), yellow.mean(), slope.mean()])


@dataclass(frozen=True)
class Comparison:
    """How some real pictures lie against a dataset's."""

    subject: str
    passed: bool
    """False if most of them are beyond every one of the dataset's, in some measure."""
    text: str


class LightRange:
    """The light of a dataset's pictures, which are read when a camera is first asked for."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset, info = dataset, dataset.info
        keys = (*info.video_keys, *info.picture_keys)
        self.keys = {key.removeprefix(image_key("")): key for key in keys}
        """By the camera's name."""
        if not keys or not dataset.episode_count:
            raise InputError(f"{dataset.root} has no pictures. Give a dataset that has some.")
        self._measured: dict[tuple[str, tuple[int, int]], FloatArray] = {}

    def size(self, camera: str) -> tuple[int, int]:
        """Return the (width, height) at which pictures are compared: about a policy's."""
        if camera not in self.keys:
            raise InputError(
                f"{self._dataset.root} has no camera {camera}, only {', '.join(self.keys)}. "
                "Give a dataset that was made with this rig."
            )
        height, width = next(self._dataset.images(0, self.keys[camera])).shape[:2]
        return min(width, _WIDTH), max(round(height * min(_WIDTH / width, 1)), 1)

    def compared(self, cameras: Sequence[str], pictures: Iterable[RgbImage]) -> Comparison:
        """Hold real pictures against those of all these cameras together."""
        size = self.size(cameras[0])
        real = np.array([light_measures(fitted(each, size)) for each in pictures])
        made = np.vstack([self._measures(camera, size) for camera in cameras])
        low, high = np.percentile(made, _USUAL_PERCENTILES, axis=0)
        unusual = np.stack([real < low, real > high], axis=2)
        beyond = int(((real < made.min(axis=0)) | (real > made.max(axis=0))).any(axis=1).sum())
        ways = Counter((measure, end) for _, measure, end in np.argwhere(unusual).tolist())
        within = len(real) - int(unusual.any(axis=(1, 2)).sum())
        if len(real) > 1:
            text = f"{within} of {len(real)} lie within the data, and {beyond} beyond all of it"
            found = [f"{count} {_WAYS[m][end]}" for (m, end), count in ways.most_common()]
        else:
            text = (
                f"lies {'beyond' if beyond else 'within' if within else 'at the edge of'} the data"
            )
            found = [_WAYS[measure][end] for measure, end in ways]
        text += f" ({', '.join(found)})" if found else ""
        passed, episodes = 2 * beyond <= len(real), self._dataset.episode_count
        if not passed and episodes < MIN_EPISODES:
            text += (
                f". Each episode shows one light, and the dataset has only {episodes}. Extend it "
                f"to {MIN_EPISODES} or more before you change anything else."
            )
        elif not passed:
            ranges = dict.fromkeys(_WAYS[measure][2] for (measure, _), _ in ways.most_common(2))
            text += (
                f". Adjust the camera or the lamps, or widen {' and '.join(ranges)} in the rig's "
                "randomization section and generate again."
            )
        return Comparison(", ".join(cameras), passed, text)

    def _measures(self, camera: str, size: tuple[int, int]) -> FloatArray:
        if (camera, size) not in self._measured:
            pictures = (fitted(picture, size) for picture in self._sample(self.keys[camera]))
            self._measured[camera, size] = np.array([light_measures(each) for each in pictures])
        return self._measured[camera, size]

    def _sample(self, key: str) -> Iterator[RgbImage]:
        dataset = self._dataset
        for number in range(PICTURES):
            index = number * dataset.episode_count // PICTURES
            frame = int(number * _GOLDEN_STEP % 1 * dataset.entry(index).length)
            yield next(dataset.images(index, key, frame))


def compare_photos(dataset: Dataset, folder: Path) -> Iterator[Comparison]:
    """Hold each photo against the camera that its path names, or else against all but those."""
    light, files = LightRange(dataset), picture_files(folder)
    if len(files) > MAX_PHOTOS:
        raise InputError(f"{folder} holds {len(files)} photos. Give at most {MAX_PHOTOS}.")

    def camera_in(text: str) -> str:
        return max((c for c in light.keys if _words(c) in _words(text)), key=len, default="")

    named = defaultdict[str, list[Path]](list)
    for file in files:
        inside = str(file.relative_to(folder).with_suffix(""))
        named[camera_in(inside) or camera_in(folder.resolve().name)].append(file)
    others = [camera for camera in light.keys if camera not in named] or list(light.keys)
    for name, photos in sorted(named.items()):
        cameras = [name] if name else others
        size = light.size(cameras[0])
        yield light.compared(cameras, (read_photo(file, size) for file in photos))


def _words(text: str) -> str:
    return f" {' '.join(re.findall(r'[a-z]+|[0-9]+', text.lower()))} "
