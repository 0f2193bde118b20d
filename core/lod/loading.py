import os

from ..formats import read
from .scan import Scan, build


def load(path: str | os.PathLike[str]) -> Scan:
    """Read a file and build its scan."""
    return build(read(path))
