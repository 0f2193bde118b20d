"""Keep a view layer's merged passes for a multilayer EXR, which Blender writes from the engine's own."""

from pathlib import Path
from typing import Any

import bpy
from splatlod.runtime.atomic_files import retrying

from ..data import passes, temp_folder
from . import nodes
from .nodes import Value


class PassFile:
    """A temporary EXR that the compositor writes for each frame. Its layers are numbered, and each is one channel."""

    def __init__(self, layer: bpy.types.ViewLayer) -> None:
        self._layer, self._name = layer.name, f"passes-{layer.as_pointer()}-"
        self.channels: list[str] = []  # the name of each in the frame's own file

    def add_writer(self, tree: bpy.types.NodeTree, values: dict[str, Value]) -> None:
        """Add the File Output node for some passes."""
        writer: Any = nodes.add(tree, "CompositorNodeOutputFile")
        if nodes.BLENDER_5:
            writer.directory, writer.file_name = str(temp_folder.path()), self._name
        else:
            writer.base_path, writer.format.file_format = str(temp_folder.path() / self._name), "OPEN_EXR_MULTILAYER"
            writer.layer_slots.clear()
        writer.format.color_depth, writer.format.exr_codec, writer.format.views_format = "32", "NONE", "MULTIVIEW"
        self.channels = []
        for name, value in values.items():
            letters = passes.letters(name)
            for letter, plane in zip(letters, value.channels() if len(letters) > 1 else [value], strict=False):
                number = str(len(self.channels))
                writer.file_output_items.new("FLOAT", number) if nodes.BLENDER_5 else writer.layer_slots.new(number)
                tree.links.new(plane.socket, writer.inputs[number])
                self.channels.append(f"{self._layer}.{name}.{letter}")

    def written(self) -> list[Path]:
        return list(temp_folder.path().glob(f"{self._name}*"))

    def delete(self) -> None:
        for path in self.written():
            retrying(path.unlink)
