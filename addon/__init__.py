"""Splat LOD: all that touches Blender. This folder is the root of the extension's zip."""

from contextlib import ExitStack

from . import edit, exporter, final, guards, importer, mouse, packing, panel, preferences, scans, session, settings

from . import status, viewport  # isort: skip

_registered = ExitStack()


def register() -> None:
    basics = preferences, session, status, scans, settings
    for module in (*basics, importer, exporter, panel, edit, viewport, mouse, guards, packing, final):
        module.register(_registered)


def unregister() -> None:
    _registered.close()
