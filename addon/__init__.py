"""Splat LOD: all that touches Blender. This folder is the root of the extension's zip."""
# ruff: noqa: E402, I001

import sys
from contextlib import ExitStack
from functools import partial

# After an upgrade Blender runs this file again, but keeps the old library, and at times the add-on's other modules.
for _name in [name for name in sys.modules if name.startswith(("splatlod", f"{__name__}."))]:
    del sys.modules[_name]
    globals().pop(_name.removeprefix(f"{__name__}."), None)

from . import bounds, hooks, prefetch, session
from .data import display_settings, edit_settings, packing, native_splats, preferences, render_settings, scans
from .data import modifiers, shown_scans, sites
from .operators import clean, convert_native, crop, erase, export_scan, guards, import_scan, level_and_scale, mouse
from .operators import bake_texture, convert_mesh, export_cameras, import_cameras, mesh_hints
from .operators import crop_handles, parts, reveal, select, weight_paint, weights
from .operators import proxy, reload, scan_passes, self_test, sequence, viewport_render, worker_control
from .render import cancel, failure, handlers, local_camera, script_calls
from .sync import change_log
from .ui import menus, scan_panels, scene_panels, status_bar, tools
from .viewport import callbacks

_registered = ExitStack()


def register() -> None:
    """Register every module, from the lowest layer up. They are unregistered in the opposite order."""
    add = partial(hooks.add_modules, _registered)
    add(preferences, sites, scans, shown_scans, display_settings, edit_settings, render_settings, packing, modifiers)
    add(change_log, session, prefetch, bounds, callbacks, cancel, failure, handlers, local_camera, script_calls)
    add(import_scan, export_scan, reload, worker_control, self_test, guards, mouse, viewport_render)
    add(import_cameras, export_cameras)
    add(clean, crop, erase, level_and_scale, proxy, convert_mesh, bake_texture, mesh_hints, sequence, scan_passes)
    add(select, parts, crop_handles, weights, weight_paint, reveal)
    if native_splats.exist():
        add(convert_native)
    add(menus, tools, scan_panels, scene_panels, status_bar)


def unregister() -> None:
    _registered.close()
