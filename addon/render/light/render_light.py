"""The light of one scene for the length of a final render."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import bpy
from splatlod import Camera
from splatlod.light.surroundings import Rays
from splatlod.worker.jobs.light import Lit

from ...data.edit_settings import PROXY
from ...sync import cameras
from ...sync.surroundings import visibility_setting
from .. import cancel, colour_management, main_thread
from ..merge_settings import MergeSettings, shadow_catchers
from ..overrides import override
from ..scan_images import render_threads
from . import light_sync, world_light
from .scene_light import SceneLight

TRANSPARENT_BOUNCES = 8  # Cycles' default. The dome takes one, and surfels may take more


class RenderLight:
    """Follows the engine through each view layer of each frame."""

    def __init__(self, scene: bpy.types.Scene, settings: MergeSettings) -> None:
        in_cycles, rays = cameras.in_cycles(scene), light_sync.rays_of(scene)
        self._light = SceneLight("CYCLES" if in_cycles else "EEVEE", settings.colour_space)
        self._lit: dict[str, Lit] = {}  # by the view layers that this frame has reached
        colour_management.colour_table(settings.colour_space)  # now, on the main thread
        world_light.switch_off_scan_light(scene)
        if in_cycles and rays:
            bounces = max(scene.cycles.transparent_max_bounces, TRANSPARENT_BOUNCES)  # type: ignore[attr-defined]
            override(scene, "cycles", transparent_max_bounces=bounces)
            for catcher in shadow_catchers():  # it would cover the scan's floor, and a proxy all of it
                hidden = rays if catcher.get(PROXY) else rays & (Rays.GLOSSY | Rays.TRANSMISSION)
                override(catcher, **{visibility_setting(kind): False for kind in hidden})

    def close(self) -> None:
        self._light.world.stop()

    def start_frame(self) -> None:
        self._lit.clear()

    @contextmanager
    def updating(self, depsgraph: bpy.types.Depsgraph) -> Iterator[Lit]:
        """Give the frame's light, and afterwards bring the stand-ins to the moment that the engine has evaluated.

        The depsgraph cannot be read once they have changed.
        """
        scene, layer = depsgraph.scene.original, depsgraph.view_layer.name
        if lit := self._lit.get(layer):
            change = partial(self._light.move, self._light.matrices(depsgraph, lit))
        else:
            lit = self._lit[layer] = self._light.read(depsgraph)
            jobs = self._light.jobs(depsgraph, lit, _camera(depsgraph), render_threads(scene.render))
            change = partial(self._light.show, scene, lit, [cancel.wait_for(job) for job in jobs])
        yield lit
        main_thread.call(change)


def _camera(depsgraph: bpy.types.Depsgraph) -> Camera:
    """Return the camera that probes are drawn for. A panoramic one counts as the perspective one of its lens."""
    camera, size = depsgraph.scene_eval.camera, cameras.frame_size(depsgraph.scene.render)
    projection = cameras.projection_matrix(depsgraph, camera, size)
    return cameras.from_matrices(cameras.view_matrix(camera), projection, size, cameras.clip_end(camera))
