"""Scans in the 3D viewport, drawn into Blender's own picture."""

from contextlib import ExitStack

from . import changes, playblast, sources, views


def register(undo: ExitStack) -> None:
    for module in (changes, sources, views, playblast):
        module.register(undo)
