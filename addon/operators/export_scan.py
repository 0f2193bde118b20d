"""File > Export > Gaussian Splat."""

from pathlib import Path

import bpy
from bpy.props import BoolProperty, EnumProperty, IntProperty, StringProperty
from bpy_extras.io_utils import ExportHelper
from splatlod.formats.registry import STREAMED, ending_of, writers
from splatlod.runtime.file_stamps import stamp
from splatlod.site import Site
from splatlod.worker import Export, Exported

from ..data import native_splats, scan_files, scans, sites
from ..sync import edits
from ..sync.instances import Instance, root_of
from ..sync.placements import placed_instances, point_cloud_placements
from .base import UNSAVED, Result, WorkerOperator, absolute, leave_editing

ENDINGS = [
    (ending, ending, f"{kind.name}, with harmonics up to degree {kind.max_degree}")
    for ending, kind in writers().items()
]


class EXPORT_SCENE_OT_gaussian_splat(WorkerOperator, ExportHelper):
    """Write the visible scans and their instances, as they are placed and edited, to one file"""

    bl_idname = "export_scene.gaussian_splat"
    bl_label = "Export Gaussian Splat"
    filename_ext = ""  # `check` adds the chosen format's

    filter_glob: StringProperty(default=";".join(f"*{e}" for e in writers()), options=UNSAVED)
    ending: EnumProperty(
        name="Format", items=ENDINGS, default=".ply", description="A name that has no ending gets this format"
    )
    spz_version: IntProperty(
        name="SPZ Version",
        default=3,
        min=3,
        max=4,
        description="Version 4 is smaller, and version 3 opens in more programs",
    )
    reduce_to: IntProperty(
        name="Reduce To", min=0, description="Merge splats until there are so many. 0 keeps all", options={"SKIP_SAVE"}
    )
    use_selection: BoolProperty(
        name="Selected Only", description="Export only the selected scans, and the instances that selected objects make"
    )
    use_site: BoolProperty(
        name="Survey Coordinates",
        description="Put survey scans back where their files had them. Otherwise they stay near zero, as in the scene",
        default=True,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Result:
        if not (scans.meshes() or any(map(native_splats.is_cloud, context.scene.objects))):
            return self.refuse("There is no scan to export. Import one with File > Import > Gaussian Splat.")
        self._listed = self.ending
        return ExportHelper.invoke(self, context, event)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split, self.layout.use_property_decorate = True, False
        self.layout.prop(self, "ending")
        if self.ending == ".spz":
            self.layout.prop(self, "spz_version")
        self.layout.prop(self, "reduce_to")
        self.layout.prop(self, "use_selection")
        if any(scans.settings_of(mesh).site.offset for mesh in scans.meshes()):
            self.layout.prop(self, "use_site")

    def check(self, context: bpy.types.Context) -> bool:
        """Keep the name and the list of formats in step, following whichever the user changed."""
        before: str = self.filepath
        typed = ending_of(before)
        if typed and self.ending == self._listed:
            self.ending: str = typed
        elif self.ending == STREAMED:  # viewers know it by this very name
            self.filepath: str = before.removesuffix(bpy.path.basename(before)) + STREAMED
        elif _has_name(before):
            stem = before[: len(before) - len(typed)]
            self.filepath = stem + ("untitled" if typed == STREAMED else "") + self.ending
        self._listed = self.ending
        return bool(self.filepath != before)

    def execute(self, context: bpy.types.Context) -> Result:
        if not _has_name(self.filepath):
            return self.refuse("Give the file a name.")
        ending = f"/{STREAMED}" if self.ending == STREAMED else self.ending
        self._path = absolute(self.filepath if Path(self.filepath).suffix else self.filepath + ending)
        for mesh in scans.meshes():
            if any(_would_replace(self._path, path) for path in edits.paths_of(mesh)):
                return self.refuse(f'The scan "{mesh.name}" is read from {self._path.name}. Export under another name.')
        leave_editing(context)  # a mesh in Edit Mode hides where its sample points have been moved
        scan_files.doubt_copies()
        shown = [copy for _, copy in placed_instances(context.evaluated_depsgraph_get(), self._wanted)]
        placements = tuple(copy.placed for copy in shown)
        try:
            site = _site_of({copy.scan for copy in shown}) if self.use_site else None
            clouds = point_cloud_placements(context.evaluated_depsgraph_get(), self._wanted)
        except ValueError as error:
            return self.refuse(str(error))
        if not (placements or clouds):
            wanted = "selected" if self.use_selection else "visible"
            return self.refuse(f"There is nothing to export: no scan is {wanted}.")
        return self.start(
            context, Export(placements, self._path, self.spz_version, self.reduce_to or None, clouds, site)
        )

    def finish(self, context: bpy.types.Context, exported: Exported) -> Result:
        self.tell(f"Exported {exported.count:,} splats to {self._path.name}", exported.notes)
        return {"FINISHED"}

    def _wanted(self, instance: Instance) -> bool:
        """Say whether an instance is to be exported."""
        obj = root_of(instance)
        return obj.visible_get() and (obj.select_get() or not self.use_selection)


def _site_of(meshes: set[bpy.types.Mesh]) -> Site | None:
    """Return the site that these scans were placed in, if any. Raises ValueError if they have several."""
    found = {site for mesh in meshes if (site := sites.read(scans.settings_of(mesh).site))}
    if len({(site.offset, site.scale) for site in found}) > 1 or len({site.crs for site in found} - {""}) > 1:
        raise ValueError(
            "The scans were imported with different survey coordinates. "
            "Export them apart with Selected Only, or turn off Survey Coordinates."
        )
    return max(found, key=lambda site: site.crs, default=None)


def _has_name(filepath: str) -> bool:
    return bool(bpy.path.basename(filepath))


def _would_replace(target: Path, source: Path) -> bool:
    """Say whether writing `target` would destroy the file that a scan is read from, or one of its chunks."""
    if not (stamp(target) and stamp(source)):
        return False
    # A streamed SOG's chunks may be bundles, anywhere below its index.
    is_below = source.parent.resolve() in target.resolve().parents
    is_chunk = source.name == STREAMED and target.suffix == ".sog" and is_below
    return is_chunk or target.samefile(source)
