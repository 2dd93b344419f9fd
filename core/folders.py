"""Finding the files in a user's folder tree."""

import os
from collections.abc import Collection
from pathlib import Path

from .errors import UserError
from .language import tr

PHOTO_SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff")
RASTER_SUFFIXES = (*PHOTO_SUFFIXES, ".jp2", ".img", ".vrt", ".webp", ".bmp")


def all_files(folder: str | Path) -> list[Path]:
    """Files at any depth, in order of name, without hidden ones."""
    if not Path(folder).is_dir():
        raise UserError(tr("{folder} is not a folder; choose one that exists.", folder=folder))
    files = []
    for parent, folders, names in os.walk(Path(folder).absolute()):
        folders[:] = [name for name in folders if not name.startswith(".")]
        files += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(files)


def images_in(folder: str | Path, suffixes: Collection[str] = RASTER_SUFFIXES) -> list[Path]:
    images = [path for path in all_files(folder) if path.suffix.lower() in suffixes]
    if not images:
        raise no_images(folder, suffixes)
    return images


def no_images(folder: str | Path, suffixes: Collection[str]) -> UserError:
    return UserError(
        tr("{folder} holds no images; choose a folder with {kinds} files.", folder=folder, kinds=" ".join(suffixes))
    )
