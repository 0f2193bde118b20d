"""Write splats to files: fitted to a format, reduced, or in levels for streaming."""

from functools import partial
from typing import TYPE_CHECKING

from ..runtime.submodules import submodule

if not TYPE_CHECKING:
    __getattr__ = partial(submodule, __name__)
