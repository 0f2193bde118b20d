"""Read the packed images of `splatlod.offline.deep_image` in a node group."""

from functools import cache

import bpy
from splatlod.offline.deep_image import Plane

from .. import nodes
from ..nodes import Value


class PackedImages:
    """Adds the nodes for each image or plane when it is first asked for."""

    def __init__(
        self, tree: bpy.types.NodeTree, views: dict[str, dict[str, bpy.types.Image]], scene: bpy.types.Scene
    ) -> None:
        """`views` has the images of each view that `scene` renders."""
        self._tree, self._views, self._scene = tree, views, scene
        self.image, self._channels = cache(self._image), cache(lambda name: self.image(name).channels())

    def plane(self, plane: Plane) -> Value:
        name, channel = plane
        return self._channels(name)[channel]

    def _image(self, name: str) -> Value:
        shown = {
            view: nodes.value(self._tree, "CompositorNodeImage", image=images[name])
            for view, images in self._views.items()
        }
        if len(shown) == 1:
            return shown.popitem()[1]
        with bpy.context.temp_override(scene=self._scene):
            switch = nodes.add(self._tree, "CompositorNodeSwitchView")
        for view, image in shown.items():
            self._tree.links.new(image.socket, switch.inputs[view])
        return Value(switch.outputs[0])
