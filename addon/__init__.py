"""Splat LOD: all that touches Blender. This folder is the root of the extension's zip."""

from contextlib import ExitStack

from . import exporter, final, importer, panel, preferences, scans, session, settings, status, viewport

_registered = ExitStack()


def register() -> None:
    for module in (preferences, session, status, scans, settings, importer, exporter, panel, viewport, final):
        module.register(_registered)


def unregister() -> None:
    _registered.close()
