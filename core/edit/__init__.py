"""The edits that can be made to splats. Blender's own process imports this, so only modules that say so need Numba."""

from functools import partial
from typing import TYPE_CHECKING

from ..runtime.submodules import submodule

if not TYPE_CHECKING:
    __getattr__ = partial(submodule, __name__)
