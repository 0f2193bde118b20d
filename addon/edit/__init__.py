"""Edits: settings on a scan that the viewport, renders and export all obey."""

from contextlib import ExitStack

from . import clean, crop, erase, level, native, panels, proxy, sequences, settings


def register(undo: ExitStack) -> None:
    for module in (settings, crop, clean, erase, level, proxy, sequences, native, panels):
        module.register(undo)
