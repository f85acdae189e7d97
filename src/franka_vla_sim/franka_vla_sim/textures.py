"""The pictures behind `Texture` and `Surface`. All of them tile without a seam."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageOps
from scipy.spatial import KDTree

from franka_vla_core.arrays import FloatArray, RgbImage
from franka_vla_core.errors import InputError
from franka_vla_sim.layout import Rgb
from franka_vla_sim.looks import HeldOutPattern, Pattern, Surface, Texture


def tinted_image(colour: Rgb, texture: Texture, pixels: int) -> RgbImage:
    """Return a square of `colour` that the texture darkens, so that the hue stays."""
    if isinstance(texture.source, Path):
        brightness = _spread(_picture(texture.source, pixels).mean(axis=2))
    else:
        brightness = _PATTERNS[texture.source](np.random.default_rng(texture.seed), pixels)
    shade = 1 - texture.contrast * (1 - brightness)
    return (shade[..., None] * np.multiply(colour, 255) + 0.5).astype(np.uint8)


def surface_image(surface: Surface, pixels: int) -> RgbImage:
    if isinstance(surface.texture.source, Path):
        return _picture(surface.texture.source, pixels)
    return tinted_image(surface.colour, surface.texture, pixels)


def require_readable(picture: Path) -> None:
    """Raise now what a scene that draws this file would raise."""
    _picture(picture, 2)


def _picture(path: Path, pixels: int) -> RgbImage:
    """Return the middle square of a file, beside and above its mirror images."""
    try:
        with Image.open(path) as image:
            image.draft("RGB", (pixels, pixels))
            quarter = np.asarray(ImageOps.fit(_in_colour(image), (pixels // 2, pixels // 2)))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(
            f"Cannot read the texture {path} ({error}). Replace it, or take it out of the folder."
        ) from error
    return np.pad(quarter, ((0, pixels // 2), (0, pixels // 2), (0, 0)), mode="symmetric")


def _in_colour(image: Image.Image) -> Image.Image:
    """Pillow would clip 16-bit grey to white."""
    if image.mode.startswith("I;16"):
        image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
    return image.convert("RGB")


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


_PATTERNS: dict[Pattern | HeldOutPattern, Callable[[Generator, int], FloatArray]] = {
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
