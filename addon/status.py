"""What the worker is doing, in the status bar, with a button that stops it."""

from contextlib import ExitStack

import bpy

from . import hooks, session
from .operators import Result, followed
from .viewport import changes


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
        session.redraw()
        return {"FINISHED"}


def draw(owner: bpy.types.Header | bpy.types.Panel, context: bpy.types.Context) -> None:
    if session.progress():
        row = owner.layout.row(align=True)
        row.label(text=session.progress(), icon="TIME", translate=False)
        row.operator(WM_OT_gaussian_splat_cancel.bl_idname, text="", icon="PANEL_CLOSE")
    elif session.paused:
        owner.layout.operator(WM_OT_gaussian_splat_resume.bl_idname, icon="PLAY")


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, WM_OT_gaussian_splat_cancel, WM_OT_gaussian_splat_resume)
    hooks.add_to_layout(undo, bpy.types.STATUSBAR_HT_header, draw)
