"""Set a scan up to play numbered files as an animation."""

import bpy
from splatlod.edit.sequences import numbers_beside

from ..data import scan_files, scans
from .base import Result
from .scan_base import ScanOperator, active_scan, edits_of


class OBJECT_OT_gaussian_splat_find_sequence(ScanOperator):
    """Play the files that are numbered like this scan's, one a frame"""

    bl_idname = "object.gaussian_splat_find_sequence"
    bl_label = "Find Numbered Files"

    def execute(self, context: bpy.types.Context) -> Result:
        settings, path = edits_of(context), scan_files.path_of(scans.file_of(active_scan(context).data))
        if not (numbers := numbers_beside(path)):
            return self.refuse(f"No other file is numbered like {path.name}.")
        settings.first_number, settings.last_number, settings.number_step = numbers[0], numbers[-1], numbers.step
        settings.use_sequence = True
        self.report({"INFO"}, f"The sequence has {len(numbers):,} files.")
        return {"FINISHED"}
