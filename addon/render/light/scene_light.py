"""Keep one scene's stand-ins and environment map in step with its scans, from frame to frame."""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import Any

import bpy
from splatlod import Camera
from splatlod.light.surroundings import BLACK, Colour, Rays
from splatlod.worker import Job
from splatlod.worker.jobs.light import Lit, MakeStandIns, StandIns

from ... import session
from ...sync import cameras
from ...sync.instances import Filter, owners
from ...sync.shaders import ShaderReader
from .. import temporary_data
from ..colour_management import View
from . import light_sync
from .environment_map import EnvironmentMap
from .stand_ins import StandInObjects
from .world_light import WorldLight

NOTHING = StandIns([], None, None)


class SceneLight:
    """All that lets one engine's rays meet a scene's scans. It adds nothing to the file until there is CG to light.

    For each moment, call `read`, run the `jobs`, and give their answers to `show` in a `temporary_data.change`.
    """

    def __init__(self, engine: str, view: View, display: str | None = None) -> None:
        """`display` is the Display As of the stand-ins in a viewport, or None for a final render."""
        self.world = WorldLight()
        self._shaders = ShaderReader(engine)
        self._view, self._display = view, display
        self._purpose = "viewport" if display else "render"  # names the shared memory, which is used again
        self._objects: StandInObjects | None = None
        self._environment = EnvironmentMap(may_replace_world=not display) if engine == "EEVEE" else None
        self._keys: list[Hashable] = []

    def read(self, depsgraph: bpy.types.Depsgraph, shown: Filter = lambda instance: True) -> Lit:
        lit, self._keys = light_sync.read(depsgraph, shown, self._shaders, self._view, partial(self._world, depsgraph))
        return lit

    @property
    def has_stand_ins(self) -> bool:
        return self._objects is not None

    def jobs(self, depsgraph: bpy.types.Depsgraph, lit: Lit, camera: Camera, threads: int | None) -> list[Job[Any]]:
        """Return the jobs that make the stand-ins, and then any environment map."""
        rays = light_sync.rays_of(depsgraph.scene)
        cg = lit.light.surroundings.instances
        if not (rays and any(Rays.DIFFUSE in rays or instances.mesh.is_polished for instances in cg)):
            return []
        # A Material Override would make the dome opaque.
        has_probes = not (self._environment or depsgraph.view_layer.material_override)
        held = self._objects.held if self._objects else frozenset()
        memory = session.worker().folder / f"atlas-{self._purpose}"
        jobs: list[Job[Any]] = [MakeStandIns(lit, camera if has_probes else None, memory, held, threads)]
        return jobs + (self._environment.jobs(depsgraph, lit, self._purpose, threads) if self._environment else [])

    def show(self, scene: bpy.types.Scene, lit: Lit, answers: list[Any]) -> None:
        rays = light_sync.rays_of(scene)
        if answers and not self._objects:
            self._objects = StandInObjects(scene, self._display)
        if self._objects:
            self._objects.show(lit, answers[0] if answers else NOTHING, rays)
        if self._environment:
            self._environment.show(scene, rays if answers else Rays(0), is_new=len(answers) > 1)

    def matrices(self, depsgraph: bpy.types.Depsgraph, lit: Lit) -> list[Any]:
        """Return where the scans that were last read are at another moment of the shutter."""
        now = light_sync.keyed_scans(depsgraph, lambda instance: cameras.has_motion_blur(depsgraph, *owners(instance)))
        moved = {key: copy.placed.matrix for key, _, copy in now}
        return [moved.get(key, placed.matrix) for key, placed in zip(self._keys, lit.placements, strict=True)]

    def move(self, matrices: list[Any]) -> None:
        if self._objects:
            self._objects.move(matrices)

    def _world(self, depsgraph: bpy.types.Depsgraph) -> Colour | Path:
        """Return the world's light. A viewport does not wait for it, and must read again when `world` is not busy."""
        world = depsgraph.view_layer.world_override or temporary_data.own_world(depsgraph.scene.original)
        colour = self.world.start(
            world.original.evaluated_get(depsgraph) if world else None, depsgraph.scene.frame_current
        )
        return colour or (BLACK if self._display and self.world.is_busy else self.world.wait())
