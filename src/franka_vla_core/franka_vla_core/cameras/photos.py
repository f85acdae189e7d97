"""Reading a user's picture files, as cameras, phones and scanners save them."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from franka_vla_core.errors import InputError
from franka_vla_core.support.arrays import RgbImage

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff")
DECODING_ERRORS = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
"""What Pillow raises for a damaged picture. A PNG that ends in zeros gives `SyntaxError`."""


def picture_files(folder: Path) -> list[Path]:
    """Return the pictures in and below a folder, in a fixed order. There must be one."""
    files = sorted(
        path
        for path in folder.rglob("*")
        if path.suffix.lower() in PICTURE_SUFFIXES
        and not path.name.startswith(".")
        and not path.is_dir()
    )
    if not files:
        raise InputError(
            f"There is no picture in {folder}. Give a folder that holds files "
            f"ending in {', '.join(PICTURE_SUFFIXES)}."
        )
    return files


def read_photo(file: Path, size: tuple[int, int]) -> RgbImage:
    """Return the middle of a picture, upright, cut to the shape and size (width, height)."""
    try:
        with Image.open(file) as image:
            image.draft("RGB", (2 * max(size),) * 2)
            upright: Image.Image = ImageOps.exif_transpose(image)
            if upright.mode.startswith("I;16"):  # Pillow would clip it to white.
                upright = Image.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            return fitted(np.asarray(upright.convert("RGB")), size)
    except DECODING_ERRORS as error:
        raise InputError(
            f"Cannot read the picture {file} ({error}). Replace it, or take it out of the folder."
        ) from error


def fitted(rgb: RgbImage, size: tuple[int, int]) -> RgbImage:
    """Return the middle of a picture, cut to the shape and size (width, height)."""
    return np.asarray(ImageOps.fit(Image.fromarray(rgb), size, Image.Resampling.HAMMING))
