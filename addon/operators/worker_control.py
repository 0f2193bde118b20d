"""Stop what the worker is doing, let it go on, and empty its cache."""

import bpy

from .. import session, windows
from ..data.preferences import scan_cache
from ..sync.change_log import changes
from .base import Result, followed


class WM_OT_gaussian_splat_cancel(bpy.types.Operator):
    """Stop importing or exporting scans, or else stop the viewports from loading them until you resume"""

    bl_idname = "wm.gaussian_splat_cancel"
    bl_label = "Cancel Loading Scans"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(session.progress()) and not bpy.app.is_job_running("RENDER")

    def execute(self, context: bpy.types.Context) -> Result:
        if jobs := [job for job in followed if not job.done()]:
            session.worker().cancel(*jobs)
        else:
            session.pause()
        return {"FINISHED"}


class WM_OT_gaussian_splat_resume(bpy.types.Operator):
    """Load and draw scans in the viewports again"""

    bl_idname = "wm.gaussian_splat_resume"
    bl_label = "Resume Drawing Scans"

    def execute(self, context: bpy.types.Context) -> Result:
        session.resume()
        changes.note_files()  # so that what was cancelled is asked for again
        windows.redraw()
        return {"FINISHED"}


class WM_OT_gaussian_splat_clear_cache(bpy.types.Operator):
    """Empty the cache. No scan's own file is deleted, but each takes longer the next time that it is opened"""

    bl_idname = "wm.gaussian_splat_clear_cache"
    bl_label = "Clear Scan Cache"

    def execute(self, context: bpy.types.Context) -> Result:
        scan_cache().clear()
        return {"FINISHED"}
