"""Draw one view layer's scans for each frame: their images for the compositor, and their sheets for the engine."""

from collections.abc import Callable
from functools import partial

import bpy
from splatlod import Options
from splatlod.offline import deep_image as layout
from splatlod.offline.sheets.plan import SheetSet
from splatlod.worker.jobs.light import Lit
from splatlod.worker.jobs.render import MakeSheets, Picture, RenderShot

from ..data import passes
from ..sync import stereo
from . import cancel, memory_check, sheet_objects
from .colour_management import colour_table
from .merge_settings import MergeSettings, Order
from .pass_file import PassFile
from .scan_images import ScanImages, copy_pixels, render_border, render_threads
from .shot_sync import ShotSync

EMPTY = 0.99  # of the clip distance, which Blender 4's EEVEE gives, roughly, where it meets nothing
MERGED = {
    Order.NO_CG: (layout.WHOLE,),
    Order.SHEETS: layout.SHEETS,
    Order.DEPTH: (*layout.LAYERS, layout.STARTS, layout.SLOPES),
}


class LayerScans:
    """Follows the engine through the moments of each frame of one view layer."""

    def __init__(self, output: bpy.types.Scene, layer: bpy.types.ViewLayer, settings: MergeSettings) -> None:
        """`output` is the scene that renders, whose compositor may show a layer of another."""
        self.settings, self._border, names = settings, render_border(output.render), _image_names(settings)
        self._options, views = Options(exact=True, threads=render_threads(output.render)), stereo.view_names(output)
        memory_check.check(self._border, len(views))
        colour_table(settings.view)  # now, on the main thread
        self.views = {view: ScanImages(self._border, names) for view in views}
        self._sync: ShotSync | None = None  # None until this frame is drawn
        self.pass_file = PassFile(layer) if layer.id_data == output and passes.are_saved(output) else None

    @property
    def images(self) -> dict[str, dict[str, bpy.types.Image]]:
        """Each view's."""
        return {view: images.images for view, images in self.views.items()}

    @property
    def is_drawn(self) -> bool:
        return self._sync is not None

    def start_frame(self) -> None:
        self._sync = None
        if self.pass_file:
            self.pass_file.delete()

    def draw(
        self, depsgraph: bpy.types.Depsgraph, camera: bpy.types.Object, lit: Lit | None
    ) -> Callable[[], None] | None:
        """Bring the images up to date. Call it for the frame itself, then for each moment that the engine visits.

        The first call may return what puts the sheets in the scene, for the main thread to run.
        """
        if self._sync:
            if self._sync.add_moment(depsgraph):
                self._render(self._sync, lit)
            return None
        sync = self._sync = ShotSync(depsgraph, camera, self._border.frame_size, list(self.views), self.settings)
        sets, scene = self._render(sync, lit, makes_sheets=sync.is_sharp), depsgraph.scene.original
        if not sync.plan:
            return sheet_objects.removal(scene)
        table = colour_table(self.settings.view) if self.settings.sheets_glow else None
        jobs = (MakeSheets(Picture(sync.placements, shot, self._options), sync.plan, table) for shot in sync.sharp)
        views = [sets] if sync.is_sharp else list(map(cancel.wait_for, jobs))
        return partial(sheet_objects.show, scene, views, [shot.middle.camera.view for shot in sync.sharp], sync.owners)

    def show_missing(self) -> None:
        for images in self.views.values():
            images.show_missing()

    def _render(self, sync: ShotSync, lit: Lit | None, *, makes_sheets: bool = False) -> list[SheetSet]:
        table = colour_table(self.settings.view)
        for view, images in self.views.items():
            out, targets = images.share(), images.images
            picture = Picture(sync.placements, sync.shots[view], self._options, lit)
            packing = out, tuple(targets), self._border, table, EMPTY * sync.clip_end, sync.passes(view)
            sets = cancel.wait_for(RenderShot(picture, *packing, sync.plan, makes_sheets))
            copy_pixels(targets.values(), out)
            out.release()
        return sets


def _image_names(settings: MergeSettings) -> tuple[str, ...]:
    """Return the packed images that a merge reads."""
    names = [*MERGED[settings.order], layout.MATTES, *([layout.GAIN] if settings.is_lit else [])]
    names += [layout.GLOW] if settings.sheets_glow else []
    names += [
        image for name in settings.surface_passes for image in (layout.SURFACE, passes.SURFACE_PASSES[name].image)
    ]
    names += [image for planes in settings.scan_passes.values() for image, _ in (*planes, layout.ALPHA_PASS)]
    return tuple(dict.fromkeys(names))
