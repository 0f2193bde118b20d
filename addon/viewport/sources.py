"""The files that the .blend's scans come from, which may change with no word from Blender."""

from contextlib import ExitStack

from splatlod.formats.sources import stamp
from splatlod.worker import Release, Source

from .. import hooks, packing, scans, session
from . import changes, points

WATCH_SECONDS = 1.0

_checked = -1  # the revision at which `_sources` was found
_sources: frozenset[Source] = frozenset()
_stamps: dict[Source, tuple[int, ...]] = {}


def in_use() -> frozenset[Source]:
    """Also frees what belongs to scans that have left the .blend."""
    global _checked, _sources
    if _checked != changes.restructured:
        sources = _find()
        if _sources - sources and session.started():
            session.watch(session.worker().submit(Release(sources)))
        points.release(sources)
        for source in sources - _sources:
            _stamps.setdefault(source, tuple(stamp(source.path)))
            hooks.start_timer(_watch)
        _checked, _sources = changes.restructured, sources
    return _sources


def _find() -> frozenset[Source]:
    return frozenset(map(scans.source_of, scans.meshes()))


def _watch() -> float | None:
    global _stamps
    packing.complete()
    stamps = {source: tuple(stamp(source.path)) for source in _find()}
    if stamps.items() - _stamps.items():
        changes.note_files()
        session.redraw()
        session.redraw("PROPERTIES")
    _stamps = stamps
    return WATCH_SECONDS if in_use() else None


def _forget() -> None:
    global _checked, _sources
    hooks.stop_timer(_watch)
    _checked, _sources = -1, frozenset()


def register(undo: ExitStack) -> None:
    undo.callback(_forget)
