"""The light of one scene for the length of a final render."""

from collections.abc import Callable
from functools import partial

import bpy
from splatlod.light.surroundings import Rays
from splatlod.worker.jobs.light import Lit

from ...data.edit_settings import PROXY
from ...sync import cameras
from ...sync.surroundings import visibility_setting
from .. import cancel
from ..colour_management import View
from ..overrides import override
from ..scan_images import render_threads
from ..scene_contents import SceneContents
from . import light_sync, world_light
from .scene_light import SceneLight


class RenderLight:
    """Follows the engine through each view layer of each frame."""

    def __init__(self, scene: bpy.types.Scene, contents: SceneContents, view: View) -> None:
        in_cycles, rays = cameras.in_cycles(scene), light_sync.rays_of(scene)
        self._light = SceneLight("CYCLES" if in_cycles else "EEVEE", view)
        self._lit: dict[str, Lit] = {}  # by the view layers that this frame has reached
        world_light.switch_off_scan_light(scene)
        if in_cycles and rays:
            for catcher in contents.shadow_catchers:  # it would cover the scan's floor, and a proxy all of it
                hidden = rays if catcher.get(PROXY) else rays & Rays.SPECULAR
                override(catcher, **{visibility_setting(kind): False for kind in hidden})

    def close(self) -> None:
        self._light.world.stop()

    def start_frame(self) -> None:
        self._lit.clear()

    def update(self, depsgraph: bpy.types.Depsgraph, camera: bpy.types.Object) -> tuple[Lit, Callable[[], None]]:
        """Return the frame's light, and the change that brings the stand-ins to the depsgraph's moment."""
        scene, layer = depsgraph.scene.original, depsgraph.view_layer.name
        if lit := self._lit.get(layer):
            return lit, partial(self._light.move, self._light.matrices(depsgraph, lit))
        lit = self._lit[layer] = self._light.read(depsgraph)
        seen_by = cameras.planar(depsgraph, camera.evaluated_get(depsgraph), cameras.frame_size(scene.render))
        jobs = self._light.jobs(depsgraph, lit, seen_by, render_threads(scene.render))
        return lit, partial(self._light.show, scene, lit, [cancel.wait_for(job) for job in jobs])
