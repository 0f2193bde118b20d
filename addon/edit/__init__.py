"""Edits: settings on a scan that the viewport, renders and export all obey."""

from contextlib import ExitStack

from . import settings


def register(undo: ExitStack) -> None:
    settings.register(undo)
