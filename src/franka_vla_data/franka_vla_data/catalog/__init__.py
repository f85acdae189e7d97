"""The lists of a dataset's episodes and prompts, which are where the formats differ."""

from collections.abc import Callable
from pathlib import Path

from franka_vla_data.catalog.entry import Catalog, Entry, VideoSpan
from franka_vla_data.catalog.v21 import CatalogV21
from franka_vla_data.catalog.v30 import CatalogV30
from franka_vla_data.info import ReadableFormat

CATALOGS: dict[ReadableFormat, Callable[[Path], Catalog]] = {
    "v3.0": CatalogV30,
    "v2.1": CatalogV21,
    "v2.0": CatalogV21,
}

__all__ = ["CATALOGS", "Catalog", "Entry", "VideoSpan"]
