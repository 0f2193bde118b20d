"""Give Material Preview and Rendered shading the light of a final render, each time that the scene comes to rest.

Data may not change while a viewport is drawn, so a timer takes the steps.
"""

import hashlib
import pickle
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from functools import partial
from typing import Any, NamedTuple

import bpy
from splatlod.worker import Cancelled, Job, WorkerError
from splatlod.worker.jobs.light import Lit, TraceView

from .. import session, windows
from ..data import preferences, render_settings, shown_scans
from ..render import colour_management, overrides, temporary_data
from ..render.light import world_light
from ..render.light.scene_light import SceneLight
from ..render.scene_objects import takes_nodes
from ..session import Steps
from ..sync.change_log import changes
from ..sync.instances import Instance, owners, root_of
from .occluders.face_opacity import Shading
from .view import View

POLL_SECONDS = 0.1
PREVIEW = "use_scene_world", "use_scene_lights"


class Viewport(NamedTuple):
    """A region that shows scans."""

    window: bpy.types.Window
    space: Any
    view: View

    @property
    def engine(self) -> str:
        return Shading.of(self.space, self.window.scene).engine


class Basis(NamedTuple):
    """If any of this changes, the light is set up afresh."""

    layer: int  # the address of the view layer
    engine: str
    view_transform: colour_management.View
    beside_workbench: bool  # another viewport is in Solid shading, which would draw stand-ins
    removals: int


class Read(NamedTuple):
    """The scene's light, which is slow to read."""

    lit: Lit
    name: bytes  # a digest of it
    touched: int  # the revision of the last change to an object, a material or a world
    state: object  # all else that it was read from


class ViewportLighting:
    """The light of one view layer's viewports: that of the first which is lit."""

    def __init__(self, view_of: Callable[[bpy.types.Region], View | None]) -> None:
        self._view_of = view_of
        self._basis: Basis | None = None
        self._light: SceneLight | None = None
        self._steps: Steps | None = None
        self._awaited: Future[Any] | None = None
        self._seen: object = None  # the scene's revision and the viewpoints, at the last update
        self._read: Read | None = None
        self._shown: object = None  # what the stand-ins were made for
        self._previews: dict[int, tuple[bool, bool]] = {}  # by address: each Material Preview's own PREVIEW settings

    def tick(self) -> float | None:
        """Take the next step, and return the seconds until another, or None if no viewport is lit."""
        viewports = list(self._viewports())
        lit = [viewport for viewport in viewports if viewport.engine != "WORKBENCH"]
        lit = [viewport for viewport in lit if viewport.window.view_layer == lit[0].window.view_layer]
        for viewport in viewports:
            viewport.view.gain = viewport.view.gain if viewport in lit else None
        if bpy.app.is_job_running("RENDER"):  # which has stand-ins of its own
            return POLL_SECONDS
        # Some of Blender's exporters take even a background scene's meshes.
        is_exporting = any(
            getattr(area.spaces.active, "active_operator", None) for area in windows.areas("FILE_BROWSER")
        )
        if (basis := _basis_of(lit, viewports) if lit and not is_exporting else None) != self._basis:
            self.stop()
            self._basis = basis
        if basis and not session.paused:
            self._advance(basis, lit)
        return POLL_SECONDS if lit else None

    def stop(self) -> None:
        """Take all that was added out of the file."""
        if self._awaited and session.started():
            session.worker().cancel(self._awaited)
        if self._light:
            self._light.world.stop()
            if self._basis.removals == temporary_data.removals:
                temporary_data.remove_light()
                overrides.restore_in(overrides.world_trees())
            if self._light.has_stand_ins and self._basis.engine == "CYCLES":
                # It would keep the probes' pixels for ever, and show them for a new image at the same address.
                bpy.context.scene.update_render_engine()
        spaces = (space for screen in bpy.data.screens for area in screen.areas for space in area.spaces)
        for shading in (space.shading for space in spaces if isinstance(space, bpy.types.SpaceView3D)):
            for name, value in zip(PREVIEW, self._previews.get(shading.as_pointer(), ()), strict=False):
                setattr(shading, name, value)
        self._basis = self._light = self._steps = self._awaited = self._seen = self._read = self._shown = None
        self._previews.clear()

    def _viewports(self) -> Iterator[Viewport]:
        for window in bpy.context.window_manager.windows:
            for area in (area for area in window.screen.areas if area.type == "VIEW_3D"):
                views = filter(None, map(self._view_of, area.regions))
                yield from (Viewport(window, area.spaces.active, view) for view in views if view.sync.splats)

    def _advance(self, basis: Basis, lit: list[Viewport]) -> None:
        state = changes.revision, [(viewport.view.slot, viewport.view.state.viewpoint) for viewport in lit]
        if is_behind := any(viewport.view.sync.is_behind for viewport in lit):
            windows.redraw()  # which Blender does not do for every change
        at_rest = not is_behind and all(viewport.view.is_final for viewport in lit)
        if not self._steps and at_rest and state != self._seen and not lit[0].window.screen.is_animation_playing:
            self._seen, self._steps = state, self._update(basis, lit)
        try:
            if self._steps and not (self._awaited and not self._awaited.done()):
                self._awaited = next(self._steps)
        except Cancelled:
            self._steps = self._awaited = self._seen = None
        except (StopIteration, WorkerError):  # a viewport says itself why a scan cannot be read
            self._steps = self._awaited = None
        if self._light and self._light.has_stand_ins and takes_nodes(lit[0].window.scene.world):
            self._preview_the_scene([viewport.space.shading for viewport in lit])

    def _preview_the_scene(self, shadings: list[Any]) -> None:
        """Have Material Preview use the scene's world and lamps. It is done once, so that the user can say no."""
        for shading in shadings:
            if shading.type == "MATERIAL" and shading.as_pointer() not in self._previews:
                self._previews[shading.as_pointer()] = shading.use_scene_world, shading.use_scene_lights
                shading.use_scene_world = shading.use_scene_lights = True

    def _update(self, basis: Basis, viewports: list[Viewport]) -> Steps:
        """Trace the gain of each view, and then make the stand-ins. What has not changed is left."""
        scene, layer = viewports[0].window.scene, viewports[0].window.view_layer
        views = [viewport.view for viewport in viewports]
        if not self._light:
            self._light = SceneLight(basis.engine, basis.view_transform, _display(basis))
            world_light.switch_off_scan_light(scene)
        light = self._light
        if light.world.is_busy or not (read := self._read_scene(basis, layer, views[0])):
            self._seen = None  # try again until the world is rendered
            return
        viewpoint = views[0].state.viewpoint
        is_polished = any(instances.mesh.is_polished for instances in read.lit.light.surroundings.instances)
        wanted = read.name, _settings(layer), light.world.key, basis.engine == "CYCLES" and is_polished and viewpoint
        is_stale = wanted != self._shown
        jobs = light.jobs(layer.depsgraph, read.lit, viewpoint.camera(), preferences.threads()) if is_stale else []
        for view in views:
            yield from _trace(view, read.lit, read.name)
        if is_stale:
            answers = []
            for job in jobs:
                answers.append((yield from _run(job)))
            layer.update()
            is_current, self._shown = read.touched == changes.touched, wanted
            temporary_data.change(partial(light.show, scene, read.lit, answers))
            layer.update()
            self._read = read._replace(touched=changes.touched) if is_current else None  # those changes were ours

    def _read_scene(self, basis: Basis, layer: Any, view: View) -> Read | None:
        """Return the scene's light, reading it only if it may have changed; or None until its world is rendered."""
        state = set(view.sync.shown), changes.files, layer.id_data.frame_current, _settings(layer)
        if not self._read or (self._read.touched, self._read.state) != (changes.touched, state):
            lit = self._light.read(layer.depsgraph, lambda instance: _is_shown(instance, view, basis.engine))
            name = hashlib.sha1(pickle.dumps(lit), usedforsecurity=False).digest()
            self._read = None if self._light.world.is_busy else Read(lit, name, changes.touched, state)
        return self._read


def _settings(layer: Any) -> object:
    """Return the settings of a view layer and its scene that its light depends on."""
    scene = layer.id_data
    settings = render_settings.of(scene)
    switches = settings.use_reflections, settings.use_light, settings.use_shadows, settings.panorama_width
    origin = settings.panorama_origin and settings.panorama_origin.matrix_world.translation[:]
    chosen = scene.world, layer.world_override, layer.material_override
    return switches, origin, [data and data.session_uid for data in chosen]


def _basis_of(lit: list[Viewport], viewports: list[Viewport]) -> Basis:
    window, engine = lit[0].window, min(viewport.engine for viewport in lit)  # Cycles, if any has it
    view = colour_management.View.of(window.scene)
    return Basis(window.view_layer.as_pointer(), engine, view, len(lit) < len(viewports), temporary_data.removals)


def _display(basis: Basis) -> str:
    """Return how stand-ins are displayed. EEVEE needs their faces, which nothing else may draw."""
    return "TEXTURED" if basis.engine == "EEVEE" and not basis.beside_workbench else "BOUNDS"


def _is_shown(instance: Instance, view: View, engine: str) -> bool:
    """Say whether a viewport shows an instance. Only Cycles shows a mesh that is displayed as a wire or a box."""
    is_scan = shown_scans.has_scans(instance.object)
    is_bare = any(owner.display_type in ("WIRE", "BOUNDS") for owner in owners(instance) if owner.type != "LIGHT")
    return root_of(instance).session_uid in view.sync.shown and not (is_bare and (is_scan or engine == "EEVEE"))


def _trace(view: View, lit: Lit, name: bytes) -> Steps:
    """Have the worker trace a view's gain, which it then applies to each of that view's frames."""
    wanted = (name, view.state.viewpoint) if lit.light.changes_scans else None
    if wanted and wanted != view.gain:
        yield from _run(TraceView(lit, view.state.viewpoint.camera(), view.state.options, view.slot))
    if wanted != view.gain:
        view.gain = wanted
        windows.redraw()


def _run(job: Job[Any]) -> Any:
    yield (answer := session.watch(session.worker().submit(job, background=True)))
    return answer.result()
