"""Read a scan's file again."""

import bpy
from splatlod.worker import Open, Opened

from .. import bounds, session
from ..data import modifiers, scan_files, scans
from ..sync.change_log import changes
from .base import Result, WorkerOperator
from .scan_base import ScanOperator, active_scan


class OBJECT_OT_gaussian_splat_reload(ScanOperator, WorkerOperator):
    """Read the scan's file again, and fit the object's bounds to what it now holds"""

    bl_idname = "object.gaussian_splat_reload"
    bl_label = "Reload Scan"

    def execute(self, context: bpy.types.Context) -> Result:
        scan_files.doubt_copies()
        scan_files.extract(scans.file_of(active_scan(context).data))
        source = scans.source_of(active_scan(context).data)
        self._mesh, self._number = active_scan(context).data.session_uid, source.mesh
        return self.start(context, Open(source.path, source.degree, source.origin, source.offset))

    def finish(self, context: bpy.types.Context, opened: Opened) -> Result:
        for mesh in scans.meshes():
            if mesh.session_uid == self._mesh and self._number in opened.points:
                settings = scans.settings_of(mesh)
                # Other points would bend otherwise. Those of 0.1.0, which stored no count, are worth replacing even so.
                is_rigged = settings.count and any(map(modifiers.may_bend, scans.users_of(mesh)))
                scans.store_count(mesh, opened.counts[self._number])
                if not is_rigged and bounds.refit(mesh, opened.points[self._number]):
                    settings.fitted = ""
        session.resume()
        changes.note_files()
        return {"FINISHED"}
