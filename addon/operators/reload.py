"""Read a scan's file again."""

import bpy
from splatlod.worker import Open, Opened

from .. import session
from ..data import sample_points, scan_files, scans
from ..sync.change_log import changes
from .base import Result, WorkerOperator
from .scan_base import ScanOperator


class OBJECT_OT_gaussian_splat_reload(ScanOperator, WorkerOperator):
    """Read the scan's file again, and fit the object's bounds to what it now holds"""

    bl_idname = "object.gaussian_splat_reload"
    bl_label = "Reload Scan"

    def execute(self, context: bpy.types.Context) -> Result:
        scan_files.doubt_copies()
        scan_files.extract(scans.file_of(context.object.data))
        source = scans.source_of(context.object.data)
        self._mesh, self._number = context.object.data.session_uid, source.mesh
        return self.start(context, Open(source.path, scans.SAMPLES, source.degree, source.origin, source.offset))

    def finish(self, context: bpy.types.Context, opened: Opened) -> Result:
        for mesh in scans.meshes():
            if mesh.session_uid == self._mesh and self._number in opened.points:
                copies = sample_points.copies(mesh)
                sample_points.set_samples(
                    mesh, opened.points[self._number], [copy.matrix for copy in copies], copies[0].tag
                )
        session.resume()
        changes.note_files()
        return {"FINISHED"}
