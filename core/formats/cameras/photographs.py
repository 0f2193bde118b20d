"""The photographs that cameras took: their names, and where they lie."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

from ...camera import Camera
from ..common.files import normalise_name, on_disk

SUFFIXES = ".png", ".jpg", ".jpeg", ".tif", ".tiff", ".exr", ".webp"
_FOLDERS = "", "images", "images_2", "images_4", "images_8"  # of a dataset. The numbered ones hold smaller copies
_LEVELS = 4  # from colmap/sparse/0 to its dataset


class Photograph(NamedTuple):
    """A camera, and what its file calls the picture that it took."""

    camera: Camera
    image: str  # a path, with or without its suffix. It may be empty


def by_name(photographs: Sequence[Photograph]) -> dict[str, Photograph]:
    """Give photographs names that suit files, even where case is ignored. A name that is taken gets a number."""
    named, taken = {}, dict[str, Iterator[int]]()
    for number, photograph in enumerate(photographs, 1):
        name = first = _bare(photograph.image) or f"{number:04}"
        while name.casefold() in taken:
            name = f"{first}_{next(taken[first.casefold()])}"
        named[name], taken[name.casefold()] = photograph, count(2)
    return named


def _bare(image: str) -> str:
    """Return a path without its first folder if that is the usual one, its suffix, and what no file's name may hold."""
    image = PureWindowsPath(image).name if PureWindowsPath(image).anchor else image
    suffixes = "|".join(map(re.escape, SUFFIXES))
    bare = re.sub(rf"^[./\\]*(images[/\\])?|({suffixes})$", "", image, flags=re.IGNORECASE)
    return on_disk(re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", bare))


def in_natural_order(image: str) -> list[str]:
    """Return a key by which frame 9 comes before frame 10."""
    return [part.zfill(32) if number % 2 else part for number, part in enumerate(re.split("([0-9]+)", image))]


def find_photograph(image: str, cameras: Path, folder: Path | None = None) -> Path | None:
    """Return the file of a `Photograph.image`, looking in `folder`, or else in the dataset round the file `cameras`."""
    given = PureWindowsPath(image)
    # An absolute path is most often another machine's, and Windows would go to the network for some.
    name = on_disk("/".join(given.parts[1:][-2:]) if given.anchor else normalise_name(image))
    beside = cameras.absolute() if cameras.is_dir() else cameras.absolute().parent
    roots = [folder] if folder else [beside, *beside.parents][:_LEVELS]
    endings = ("",) if name.lower().endswith(SUFFIXES) else (*SUFFIXES, *map(str.upper, SUFFIXES), "")
    for root in roots if image else ():
        for path in [root / name, *(root / sub / name.removeprefix("images/") for sub in _FOLDERS)]:
            for ending in endings:
                with suppress(OSError):  # the name is too long
                    if (found := Path(f"{path}{ending}")).is_file():
                        return found
    return None
