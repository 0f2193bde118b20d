"""Scans in the 3D viewport, drawn over Blender's own picture."""

from contextlib import ExitStack
from itertools import count

import blf
import bpy
from splatlod.worker import Release, Source

from .. import hooks, scans, session
from . import changes, occluders, overlay
from .view import View

_views: dict[int, View] = {}  # by the address of their region
_checked = -1  # the revision at which `_sources` was found
_sources: frozenset[Source] = frozenset()


def _draw_scans() -> None:
    _follow_sources()
    if _sources:
        _view_of(bpy.context.region).draw(bpy.context)


def _draw_status() -> None:
    view = _views.get(bpy.context.region.as_pointer())
    lines = [line for line in (session.progress(), *(view.problems if view else ())) if line]
    scale = bpy.context.preferences.system.ui_scale
    blf.size(0, 12 * scale)
    blf.color(0, 1.0, 0.75, 0.3, 1.0)
    for row, line in enumerate(lines):
        blf.position(0, 70 * scale, (20 + 18 * row) * scale, 0)
        blf.draw(0, f"Splat LOD: {line}")


def _follow_sources() -> None:
    """Free what belongs to scans that have left the .blend."""
    global _checked, _sources
    if _checked == changes.revision:
        return
    sources = frozenset(map(scans.source_of, scans.meshes()))
    if _sources - sources and session.started():
        session.watch(session.worker().submit(Release(sources)))
    if not sources:
        _views.clear()
    _checked, _sources = changes.revision, sources


def _view_of(region: bpy.types.Region) -> View:
    if region.as_pointer() not in _views:
        for closed in _views.keys() - {other.as_pointer() for area in session.viewports() for other in area.regions}:
            del _views[closed]
        taken = {view.slot for view in _views.values()}
        _views[region.as_pointer()] = View(next(slot for slot in count() if slot not in taken))
    return _views[region.as_pointer()]


def _forget(*_: object) -> None:
    global _checked
    _checked = -1
    _views.clear()


def register(undo: ExitStack) -> None:
    changes.register(undo)
    hooks.add_handler(undo, _forget, "load_post")
    hooks.add_drawing(undo, _draw_scans, "POST_VIEW")
    hooks.add_drawing(undo, _draw_status, "POST_PIXEL")
    for release in (_forget, overlay.shader.cache_clear, occluders.shader.cache_clear):
        undo.callback(release)
