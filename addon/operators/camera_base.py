"""What importing and exporting cameras have in common: the scan that they belong to, and its file's coordinates."""

from typing import Any

import bpy
from splatlod.splats import Doubles

from ..data import scans, shown_scans
from .scan_base import active_scan


def scan_for_cameras(context: bpy.types.Context) -> Any:
    """Return the active scan, the one that the active object is under, or the only one. With no scans return None."""
    obj = active_scan(context) or context.object
    while obj and not scans.file_of(obj.data):
        obj = obj.parent
    found = [obj] if obj else [obj for obj in context.scene.objects if scans.file_of(obj.data)]
    if len(found) > 1:
        raise ValueError("the scene has several scans. Click the one that the cameras belong to")
    return found[0] if found else None


def stored_to_object(scan: bpy.types.Object, depsgraph: bpy.types.Depsgraph) -> Doubles:
    """Return the matrix from a scan's file, measured from its origin, to its object. Apply Transform changes it."""
    if not (copies := shown_scans.shown_by(scan.evaluated_get(depsgraph), {})):
        raise ValueError(f'the modifiers of "{scan.name}" leave nothing of its scan')
    return copies[0].matrix


def counted(cameras: int) -> str:
    return "1 camera" if cameras == 1 else f"{cameras:,} cameras"


def sentence(error: Exception) -> str:
    """Return what the library or the system has to say, with one full stop."""
    text = f"{error.filename}: {error.strerror}" if isinstance(error, OSError) else str(error)
    return text if text.endswith((".", "?")) else f"{text}."
