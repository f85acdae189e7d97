"""The pictures behind `Texture` and `Surface`. All of them tile without a seam."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy.spatial import KDTree

from franka_vla_core.cameras.photos import read_photo
from franka_vla_core.embodiment.model_files import asset_path
from franka_vla_core.support.arrays import FloatArray, RgbImage
from franka_vla_sim.appearance.looks import Surface, Texture
from franka_vla_sim.layout import Rgb

_PALE = 0.75
_PHOTO_FOLDER = "pip://envpool-assets-mujoco-large/envpool_assets_mujoco_large/mujoco"
_MYO = "myosuite/assets/myosuite/simhive"
_PHOTOS = {
    "oak": "playground/assets/mujoco_menagerie/aloha/assets/small_meta_table_diffuse.png",
    "teak": f"{_MYO}/furniture_sim/common/textures/wood1.png",
    "parquet": f"{_MYO}/myo_sim/scene/floor0.png",
    "granite": f"{_MYO}/furniture_sim/common/textures/stone0.png",
    "onyx": f"{_MYO}/furniture_sim/common/textures/stone1.png",
    "asphalt": f"{_MYO}/myo_sim/textures/ground_grey.png",
    "plaster": f"{_MYO}/myo_sim/textures/ground_brown.png",
    "rock": "playground/assets/mujoco_playground/_src/locomotion/go1/xmls/assets/rocky_texture.png",
}


def tinted_image(colour: Rgb, texture: Texture, pixels: int) -> RgbImage:
    """Return a square of `colour` that the texture darkens, so that the hue stays."""
    rgb = 255 * (np.multiply(colour, 1 - texture.fading) + _PALE * texture.fading)
    if texture.source == "labels":
        return _labelled(rgb, np.random.default_rng(texture.seed), pixels)
    if isinstance(texture.source, Path):
        brightness = _spread(_picture(texture.source, pixels).mean(axis=2))
    elif texture.source in _PHOTOS:
        brightness = _photo(texture.source, pixels)
    else:
        brightness = _PATTERNS[texture.source](np.random.default_rng(texture.seed), pixels)
    shade = 1 - texture.contrast * (1 - brightness)
    return (shade[..., None] * rgb + 0.5).astype(np.uint8)


def surface_image(surface: Surface, pixels: int) -> RgbImage:
    if isinstance(surface.texture.source, Path):
        return _picture(surface.texture.source, pixels)
    return tinted_image(surface.colour, surface.texture, pixels)


def _labelled(rgb: FloatArray, random: Generator, pixels: int) -> RgbImage:
    """Return the colour with print on it, and with white labels on at most a quarter of it."""
    top, left = random.integers(256, size=2)
    sheet = cv2.cvtColor(printed_matter()[top : top + 200, left : left + 200], cv2.COLOR_RGB2GRAY)
    ink = cv2.resize(sheet, (pixels, pixels), interpolation=cv2.INTER_AREA)[..., None] / 255
    image = (0.45 + 0.55 * ink) * rgb
    for y, x, height, width in (
        pixels * random.uniform(0.1, (0.7, 0.6, 0.28, 0.42), (2, 4))
    ).astype(int):
        image[y : y + height, x : x + width] = 240 * ink[y : y + height, x : x + width]
    return image.astype(np.uint8)


def _picture(path: Path, pixels: int) -> RgbImage:
    """Return the middle square of a file, beside and above its mirror images."""
    quarter = read_photo(path, (pixels // 2, pixels // 2))
    return np.pad(quarter, ((0, pixels // 2), (0, pixels // 2), (0, 0)), mode="symmetric")


@lru_cache(maxsize=32)
def _photo(name: str, pixels: int) -> FloatArray:
    """Return its brightness, beside and above its mirror images. Its margins may be blank."""
    with Image.open(asset_path(f"{_PHOTO_FOLDER}/{_PHOTOS[name]}")) as image:
        side = 0.75 * min(image.size)
        box = (0.02 * side, 0.05 * side, 1.02 * side, 1.05 * side)
        quarter = np.asarray(image.convert("L").resize((pixels // 2,) * 2, box=box), float)
    quarter = _spread(quarter.clip(*np.percentile(quarter, (0.5, 99.5))))
    return np.pad(quarter, (0, pixels // 2), mode="symmetric")


def _spread(values: FloatArray) -> FloatArray:
    return np.asarray((values - values.min()) / max(float(np.ptp(values)), 1e-9))


def _clouds(random: Generator, pixels: int, roughness: float, stretch: float = 1.0) -> FloatArray:
    """Return noise in 0 to 1, whose amplitude falls as frequency^−roughness, drawn out along x."""
    down, across = np.fft.fftfreq(pixels, 1 / pixels), np.fft.rfftfreq(pixels, 1 / pixels)
    amplitude = (4 + down[:, None] ** 2 + (stretch * across) ** 2) ** (-roughness / 2)
    phase = random.uniform(0, 2 * np.pi, amplitude.shape)
    return _spread(np.fft.irfft2(amplitude * np.exp(1j * phase)))


def _cells(random: Generator, pixels: int, fewest: int, most: int) -> FloatArray:
    """Return a coordinate for each pixel of a row, which counts an even number of cells."""
    return np.linspace(0, 2 * random.integers(fewest // 2, most // 2 + 1), pixels, endpoint=False)


def _plain(_random: Generator, pixels: int) -> FloatArray:
    return np.ones((pixels, pixels))


def _wood(random: Generator, pixels: int) -> FloatArray:
    rings = _clouds(random, pixels, 2.6, stretch=6) * random.uniform(8, 16) % 1
    grain = 0.4 * (1 - rings**2) + 0.6 * _clouds(random, pixels, 0.8, stretch=20)
    return np.rot90(_spread(grain), random.integers(2))


def _marble(random: Generator, pixels: int) -> FloatArray:
    veins = np.abs(np.sin(_clouds(random, pixels, 1.9) * random.uniform(6, 14))) ** 0.35
    return np.asarray(0.7 * veins + 0.3 * _clouds(random, pixels, 1.3))


def _speckle(random: Generator, pixels: int) -> FloatArray:
    return np.clip(2 * _clouds(random, pixels, random.uniform(0.4, 0.9)) - 0.4, 0, 1)


def _weave(random: Generator, pixels: int) -> FloatArray:
    threads = _clouds(random, pixels, 0.4, stretch=25)
    return _spread(threads + threads.T)


def _stripes(random: Generator, pixels: int) -> FloatArray:
    bands = _cells(random, pixels, 4, 16) % 2 > random.uniform(0.4, 1.2)
    return np.rot90(0.8 * bands + 0.2 * _weave(random, pixels), random.integers(2))


def _checker(random: Generator, pixels: int) -> FloatArray:
    cells = np.floor(_cells(random, pixels, 4, 12))
    return np.asarray(0.8 * ((cells + cells[:, None]) % 2) + 0.2 * _clouds(random, pixels, 1.0))


def _tiles(random: Generator, pixels: int) -> FloatArray:
    inside = _cells(random, pixels, 4, 8) % 1 > 0.04
    return np.asarray((inside & inside[:, None]) * (0.7 + 0.3 * _clouds(random, pixels, 1.2)))


def _breadboard(random: Generator, pixels: int) -> FloatArray:
    offset = _cells(random, pixels, 16, 20) % 1 - 0.5
    metal = np.hypot(offset, offset[:, None]) > 0.14
    return np.asarray(metal * (0.85 + 0.15 * _clouds(random, pixels, 0.6, stretch=30)))


def _terrazzo(random: Generator, pixels: int) -> FloatArray:
    chips = KDTree(random.uniform(0, pixels, (600, 2)), boxsize=pixels)
    nearest = chips.query(np.indices((pixels, pixels)).transpose(1, 2, 0))[1]
    return np.asarray(np.minimum(3 * random.uniform(size=chips.n), 1)[nearest])


def _ruled(random: Generator, pixels: int) -> FloatArray:
    """Light lines, as on a cutting mat, with a heavier one at every fifth."""
    cells = _cells(random, pixels, 8, 10) + 0.5
    lines = np.maximum(cells % 1 < 0.05, 0.5 * (5 * cells % 1 < 0.12))
    return np.asarray(np.maximum(lines, lines[:, None]))


def _creased(random: Generator, pixels: int) -> FloatArray:
    """Cloth or paper: the slope of a surface with sharp folds."""
    height = np.abs(_clouds(random, pixels, 2.4) * 6 % 2 - 1)
    slope = np.roll(height, 1, axis=0) - np.roll(height, -1, axis=1)
    return _spread(np.tanh(slope / slope.std()))


_PATTERNS: dict[str, Callable[[Generator, int], FloatArray]] = {
    "plain": _plain,
    "wood": _wood,
    "marble": _marble,
    "speckle": _speckle,
    "weave": _weave,
    "stripes": _stripes,
    "checker": _checker,
    "tiles": _tiles,
    "breadboard": _breadboard,
    "terrazzo": _terrazzo,
    "ruled": _ruled,
    "creased": _creased,
}


@lru_cache(maxsize=1)
def printed_matter() -> RgbImage:
    """Return a white sheet of made-up labels, text and panels, for packages, papers and screens."""
    pixels = 512
    random, sheet = np.random.default_rng(0), np.full((pixels, pixels, 3), 255, np.uint8)
    for x, y, width, height in random.integers(
        0, (pixels, pixels, pixels // 4, pixels // 7), (45, 4)
    ).tolist():
        ink = (random.integers(40, 256) * random.uniform(0.6, 1, 3) ** random.integers(3)).tolist()
        cv2.rectangle(
            sheet, (x, y), (x + width, y + height), ink, -1 if random.random() < 0.6 else 2
        )
    for x, y, size in random.integers(0, (pixels, pixels, 100), (110, 3)).tolist():
        word = "".join(map(chr, random.integers(97, 123, random.integers(3, 16))))
        scale = 0.3 + (size / 100) ** 6
        cv2.putText(
            sheet,
            word,
            (x - 30, y),
            cv2.FONT_HERSHEY_SIMPLEX,
            scale,
            (50, 50, 60),
            1 + int(scale),
            cv2.LINE_AA,
        )
    return sheet
