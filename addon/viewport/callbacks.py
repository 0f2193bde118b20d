"""Blender's drawing callbacks, and a View for each region that they are called for."""

import logging
from functools import cache
from itertools import count
from typing import TYPE_CHECKING, Any

import bpy
import gpu

from .. import hooks, session, windows
from ..sync.file_watcher import FileWatcher
from . import shaders, status_text
from .failures import describe

if TYPE_CHECKING:
    from .lighting import ViewportLighting
    from .view import View

_watcher = FileWatcher(session.keep_only)
_views: dict[int, "View"] = {}  # by the address of their region


def of(region: bpy.types.Region) -> "View | None":
    """Return a region's View, if it has drawn scans."""
    return _views.get(region.as_pointer())


def every() -> list["View"]:
    """Return the View of every 3D viewport that has one."""
    return [view for area in windows.areas("VIEW_3D") for region in area.regions if (view := of(region))]


@cache
def lighting() -> "ViewportLighting":
    from .lighting import ViewportLighting  # with the first lit viewport

    return ViewportLighting(of)


def _before_scene() -> None:
    """Give the region a View if there are scans, and note its scene-colour frame buffer."""
    if not _watcher.update():
        _views.clear()
        return
    region = bpy.context.region
    if not of(region):
        _add(region)
    of(region).scene_colour = gpu.state.active_framebuffer_get()  # only now can Python get hold of it


def _add(region: bpy.types.Region) -> None:
    """Make a region's View, and drop those of regions that have closed."""
    from .view import View  # with the first scan, so that enabling the add-on is quick

    kept = every()
    for closed in [address for address, view in _views.items() if view not in kept]:
        del _views[closed]
    taken = {view.slot for view in kept}
    _views[region.as_pointer()] = View(next(slot for slot in count() if slot not in taken))


def _after_scene() -> None:
    """Draw the scans, and have the viewports redrawn when the View asks for it."""
    if view := of(bpy.context.region):
        before = view.drawn
        wait = _draw(view)
        if wait is not None and not bpy.app.timers.is_registered(windows.redraw):
            bpy.app.timers.register(windows.redraw, first_interval=wait)
        if bpy.context.space_data.shading.type in ("MATERIAL", "RENDERED"):  # type: ignore[attr-defined]
            hooks.start_timer(lighting().tick)
        if view.drawn is not before and view.is_final:
            windows.redraw("PROPERTIES")


def _draw(view: "View") -> float | None:
    """Draw a View, and note why if that fails. Blender would tell only its console."""
    before, view.failure = view.failure, ""
    try:
        return view.draw(bpy.context)
    except Exception as error:
        view.failure = describe(error)
        if view.failure != before:
            logging.getLogger(__name__).exception("Scans could not be drawn.")
        return None


def _draw_status() -> None:
    status_text.draw(of(bpy.context.region))


def _forget(*_: object) -> None:
    _views.clear()


def _unlight(*_: object) -> None:
    if lighting.cache_info().currsize:
        lighting().stop()


def _export_unlit(operator: Any, *arguments: Any, **options: Any) -> Any:
    """Call one of Blender's exporters for a script. These take even a background scene's meshes, such as stand-ins."""
    _unlight()
    return operator(*arguments, **options)


def _stop_lighting(*_: object) -> None:
    if lighting.cache_info().currsize:
        hooks.stop_timer(lighting().tick)
    _unlight()


def register(undo: hooks.UndoStack) -> None:
    hooks.add_handler(undo, _forget, "load_post")
    hooks.add_handler(undo, _stop_lighting, "load_pre")
    hooks.add_handler(undo, _unlight, "save_pre")
    for name in {"obj_export", "ply_export", "stl_export"} & {*dir(bpy.ops.wm)}:
        hooks.wrap_operator(undo, "wm", name, _export_unlit)
    hooks.add_drawing(undo, _before_scene, "PRE_VIEW")
    hooks.add_drawing(undo, _after_scene, "POST_VIEW")
    hooks.add_drawing(undo, _draw_status, "POST_PIXEL")
    undo.callback(hooks.stop_timer, windows.redraw)
    undo.callback(shaders.release)
    undo.callback(_watcher.stop)
    undo.callback(_forget)
    undo.callback(_stop_lighting)
