"""Convert a scan to Blender's own splats, and back."""

from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
from bpy.props import BoolProperty, IntProperty, StringProperty
from splatlod import Splats
from splatlod.runtime.file_stamps import stamp
from splatlod.worker import Export, Exported, Gather, Placed

from ..data import native_splats
from ..sync.instances import root_of
from ..sync.placements import placed_instances, point_cloud_placements
from .base import ADJUSTABLE, UNDO, UNSAVED, Result, WorkerOperator, absolute, hide
from .scan_base import SearchOperator, active_scan, add_child, shows_itself


class OBJECT_OT_gaussian_splat_to_points(SearchOperator):
    """Make a point cloud of Blender's own splats, which shows in reflections and which Geometry Nodes can change"""

    bl_idname = "object.gaussian_splat_to_points"
    bl_label = "Convert to Point Cloud"
    bl_options = ADJUSTABLE

    count: IntProperty(
        name="Splats", description="Merge splats until no more than this many are left", default=1_000_000, min=1
    )
    for_reflections: BoolProperty(
        name="Only for Reflections", description="The camera still sees the scan. Otherwise the scan is hidden"
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        return context.window_manager.invoke_props_dialog(self)

    def job(self, placed: Placed) -> Gather:
        to_local = np.array(self._world.inverted_safe())
        parts = placed_instances(bpy.context.evaluated_depsgraph_get(), shows_itself(active_scan(bpy.context)))
        copies = [part.placed for _, part in parts]
        return Gather(tuple(replace(copy, matrix=to_local @ copy.matrix) for copy in copies), self.count)

    def act(self, context: bpy.types.Context, scan: bpy.types.Object, found: Splats) -> None:
        points = bpy.data.objects.new(f"{scan.name} points", native_splats.new_cloud(f"{scan.name} points", found))
        add_child(scan, points)
        points.matrix_parent_inverse.identity()
        if self.for_reflections:
            points.visible_camera = False
            points.hide_set(True)
        else:
            hide(scan)
        self.tell(f"Made {points.name}, of {len(found):,} splats", [])


class OBJECT_OT_gaussian_splat_from_points(WorkerOperator):
    """Save these splats to a new file, and put a scan of that file in their place"""

    bl_idname = "object.gaussian_splat_from_points"
    bl_label = "Convert to Splat LOD Scan"
    bl_options = UNDO

    filepath: StringProperty(subtype="FILE_PATH", options=UNSAVED)

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.mode == "OBJECT" and context.object and native_splats.is_cloud(context.object))

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        self.filepath: str = f"{bpy.path.clean_name(context.object.name)} scan.ply"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self, context: bpy.types.Context) -> Result:
        self._path = absolute(self.filepath if Path(self.filepath).suffix else f"{self.filepath}.ply")
        points, depsgraph = context.object, context.evaluated_depsgraph_get()
        if stamp(self._path):  # it may be the very file that the points were imported from
            return self.refuse(f"{self._path.name} exists. Give the scan's file a new name.")
        try:
            clouds = point_cloud_placements(depsgraph, lambda instance: root_of(instance) == points)
        except ValueError as error:
            return self.refuse(str(error))
        to_local = np.array(points.matrix_world.inverted_safe())
        export = Export((), self._path, clouds=tuple((splats, to_local @ matrix) for splats, matrix in clouds))
        self._name = points.name
        return self.start(context, export)

    def finish(self, context: bpy.types.Context, exported: Exported) -> Result:
        bpy.ops.import_scene.gaussian_splat(filepath=str(self._path))  # type: ignore[attr-defined]
        points: bpy.types.Object | None = context.scene.objects.get(self._name)
        if points:
            scan = context.view_layer.objects.active
            scan.matrix_world = points.matrix_world @ scan.matrix_basis
            hide(points)
        return {"FINISHED"}
