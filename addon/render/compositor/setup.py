"""All that one scene's render adds, and what it does at each step."""

from typing import NamedTuple

import bpy
from splatlod.splats import Floats

from ...data import passes
from ...sync import cameras
from .. import main_thread, scene_contents, scene_trees, sheet_objects, temporary_data
from ..colour_management import View
from ..layer_scans import LayerScans
from ..light.render_light import RenderLight
from ..merge_settings import MergeSettings
from ..overrides import override
from ..scene_contents import SceneContents
from . import merge_group, wiring, world_scene
from .output import add_output

Key = tuple[str, str]  # the names of a scene and its view layer
Pixels = dict[tuple[Key, str], dict[str, Floats]]  # of each view of each view layer


class Request(NamedTuple):
    """What a render was asked for, beyond its scene's settings."""

    shown_in: bpy.types.Scene  # the scene whose view transform applies, which for a strip is the sequencer's
    camera: bpy.types.Object | None
    layer: str


def scenes_with_scans(scene: bpy.types.Scene) -> dict[str, SceneContents]:
    """Return the scenes with scans that a render shows: its own, or others through the compositor."""
    sources = wiring.render_layers(scene) if scene_trees.composites(scene) else []
    return scene_contents.with_scans({scene, *(source.scene for source in sources)})


class CompositorSetup:
    """The images, worlds and nodes that one scene's render adds. It holds names, since undo may replace the data.

    `adds_output` says that the user's nodes give no picture, so that the output node is a temporary one too.
    """

    def __init__(self, scene: bpy.types.Scene, contents: dict[str, SceneContents], request: Request) -> None:
        self._scene, self._layer, view = scene.name, _shown_layer(scene, request.layer).name, View.of(request.shown_in)
        self._camera = request.camera and request.camera.name
        self.adds_output = not (
            scene_trees.composites(scene) and scene_trees.has(scene_trees.trees_of(scene)[-1], scene_trees.OUTPUT)
        )
        if self.adds_output:
            add_output(scene.view_layers[self._layer])
        self._world_scenes: dict[Key, str] = {}
        self.layers: dict[Key, LayerScans] = {}
        for name, layer_name in sorted(key for key in self._shown(scene) if key[0] in contents):
            layer = bpy.data.scenes[name].view_layers[layer_name]
            settings = MergeSettings.of(layer, contents[name], cameras.frame_size(scene.render), view)
            self.layers[name, layer_name] = LayerScans(scene, layer, settings)
            if settings.catches_shadows and not settings.transparent:
                own = request.camera if name == scene.name else None
                self._world_scenes[name, layer_name] = world_scene.new_scene(layer, own).name
        lit = {name for (name, _), scans in self.layers.items() if scans.settings.is_lit}
        self._lights = {name: RenderLight(bpy.data.scenes[name], contents[name], view) for name in lit}
        for name in {name for (name, _), scans in self.layers.items() if scans.settings.in_cycles}:
            wiring.allow_bounces(bpy.data.scenes[name])
        self.wire()

    @property
    def scene(self) -> bpy.types.Scene:
        """The scene whose frames are written. Its compositor may show others."""
        return bpy.data.scenes[self._scene]

    def start_frame(self) -> None:
        for light in self._lights.values():
            light.start_frame()
        for scans in self.layers.values():
            scans.start_frame()

    def draw(self, depsgraph: bpy.types.Depsgraph) -> None:
        """Bring the light, the images and the sheets of a view layer to the moment that the engine has evaluated."""
        scene, layer = depsgraph.scene.original, depsgraph.view_layer.name
        light, scans = self._lights.get(scene.name), self.layers.get((scene.name, layer))
        camera = depsgraph.scene_eval.camera.original if depsgraph.scene_eval.camera else None
        if scene.name == self._scene and self._camera:
            camera = bpy.data.objects[self._camera]
        try:
            lit, change = light.update(depsgraph, camera) if light else (None, None)
            sheets = scans.draw(depsgraph, camera, lit) if scans else sheet_objects.removal(scene)
            changes = list(filter(None, (change, sheets)))
            if changes:  # after which the depsgraph cannot be read
                main_thread.call(lambda: temporary_data.change(*changes))
        except Exception:
            if scans:
                scans.show_missing()
            raise

    def pixels(self) -> Pixels:
        """Return a copy of the images, if there are several view layers."""
        layers = self.layers.items() if len(self.layers) > 1 else ()
        try:
            return {(key, view): images.pixels() for key, scans in layers for view, images in scans.views.items()}
        except KeyError:  # the user has since purged unused data
            return {}

    def restore(self, pixels: Pixels) -> None:
        """Start from the last render's images. Blender keeps the other view layers when it renders one again."""
        for key, scans in self.layers.items():
            for view, images in scans.views.items() if bpy.data.scenes[key[0]].view_layers[key[1]].use else ():
                images.restore(pixels.get((key, view), {}))

    def close(self) -> None:
        for light in self._lights.values():
            light.close()

    def wire(self) -> None:
        """Add a merge group after each source of a view layer that has scans."""
        self.wired, scene = True, self.scene
        override(scene.render, compositor_device="CPU")  # the GPU's crashes a machine that has no OpenGL
        sources = wiring.sources(scene, scene.view_layers[self._layer])
        for key, scans in self.layers.items():
            layer, group = bpy.data.scenes[key[0]].view_layers[key[1]], merge_group.new_group(scans, scene)
            wiring.switch_on_passes(layer, scans.settings)
            own = [source for source in sources if source.key == key]
            for source in own or [wiring.add_source(scene_trees.trees_of(scene)[-1], layer)]:
                wiring.merge_after(source, group, bpy.data.scenes.get(self._world_scenes.get(key, "")))
        temporary_data.renew_view_layers()

    def unwire(self) -> None:
        """Remove the merge groups. The images stay, for wiring again."""
        self.wired = False
        temporary_data.remove_merges()

    def _shown(self, scene: bpy.types.Scene) -> set[Key]:
        """Return the view layers that reach the compositor or the frame's file."""
        shown = {(source.scene.name, source.layer) for source in wiring.render_layers(scene)}
        if wiring.picture_inputs(scene):
            shown.add((scene.name, self._layer))
        for layer in scene.view_layers:
            if layer.use and (passes.are_saved(scene) or passes.has_cryptomatte(layer)):
                shown.add((scene.name, layer.name))
        return shown


def _shown_layer(scene: bpy.types.Scene, asked: str) -> bpy.types.ViewLayer:
    """Return the view layer that Blender shows and saves when there is no compositor."""
    active = [window.view_layer.name for window in bpy.context.window_manager.windows if window.scene == scene]
    if not asked and active and scene.render.use_single_layer and not bpy.app.background:
        asked = active[0]
    if asked in scene.view_layers and (scene.view_layers[asked].use or not bpy.app.background):
        return scene.view_layers[asked]
    return next((layer for layer in scene.view_layers if layer.use), scene.view_layers[0])
