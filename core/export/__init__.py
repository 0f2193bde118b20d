"""Write splats to files: as a format holds them, reduced, fitted, or in levels for streaming."""

from functools import partial
from typing import TYPE_CHECKING

from ..runtime.submodules import submodule

if not TYPE_CHECKING:
    __getattr__ = partial(submodule, __name__)
