"""Find the light that a world gives. Only Blender can work out its textures, so a second one renders them."""

import subprocess
import sys
import uuid
from pathlib import Path
from typing import Any

import bpy
from splatlod.light.surroundings import BLACK, Colour
from splatlod.worker import WorkerError

from ... import session
from ...sync.node_inputs import live_nodes
from ...sync.shaders import ShaderReader
from .. import main_thread
from ..overrides import override

SCAN_LIGHT = "splat_lod_unlit"  # marks a world that version 0.1.0 gave a panorama of the scans. Files hold it


class WorldLight:
    """Renders a world's light, and keeps the last picture."""

    def __init__(self) -> None:
        self._key: object = None
        self._folder = session.worker().folder / f"world-{uuid.uuid4().hex}"
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, world: Any, frame: int, shaders: ShaderReader) -> Colour | None:
        """Return an evaluated world's one colour, or else begin to render it, if that is not done already."""
        colour, is_plain = shaders.emission(world, world.color) if world else (BLACK, True)
        if is_plain:
            return colour
        if (key := _state(world, frame)) != self._key:
            self.stop()
            self._folder.mkdir(exist_ok=True)
            source, script = self._folder / "world.blend", Path(__file__).with_name("world_script.py")
            main_thread.call(lambda: bpy.data.libraries.write(str(source), {world.original}, path_remap="ABSOLUTE"))
            blender = [bpy.app.binary_path, "-b", "--factory-startup", "-P", script, "--"]
            command = blender if bpy.app.binary_path else [sys.executable, "-P", script]  # as for the bpy module
            self._picture.unlink(missing_ok=True)
            self._key, arguments = key, [source, str(frame), self._picture]
            self._process = subprocess.Popen(
                [*command, *arguments], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
            )
        return None

    @property
    def is_busy(self) -> bool:
        return bool(self._process and self._process.poll() is None)

    def wait(self) -> Path:
        """Return the picture of the world that was last started."""
        self._process.wait()
        if not self._picture.exists():
            self._key = None
            raise WorkerError("The light of the world could not be rendered. Is the temporary folder full?")
        return self._picture

    def stop(self) -> None:
        if self.is_busy:
            self._key = None
            self._process.kill()
            self._process.wait()

    @property
    def _picture(self) -> Path:
        return self._folder / "world.exr"


def switch_off_scan_light(world: Any) -> None:
    """Mute the panorama in a "Scan Light" world, which would light the scene a second time."""
    if world and SCAN_LIGHT in world and world.node_tree:
        for link in world.node_tree.links:
            if link.from_node.label == "Scans" and link.to_node.type == "MIX_SHADER":
                override(link.to_node, mute=True)


def _state(world: Any, frame: int) -> object:
    """Return all that an evaluated world's picture depends on."""
    state: list[object] = [world.original.session_uid]
    for node in live_nodes(world.node_tree):
        own = [
            entry for entry in node.bl_rna.properties if entry.identifier not in bpy.types.ShaderNode.bl_rna.properties
        ]
        state += [node.name, *(_plain(getattr(node, entry.identifier)) for entry in own if entry.type != "POINTER")]
        state += [_plain(getattr(socket, "default_value", None)) for socket in (*node.inputs, *node.outputs)]
        state += [link.from_socket.path_from_id() for socket in node.inputs for link in socket.links]
        if image := getattr(node, "image", None):
            state += [image.name_full, image.filepath, image.source in ("SEQUENCE", "MOVIE") and frame]
        if ramp := getattr(node, "color_ramp", None):
            state += [(stop.position, *stop.color) for stop in ramp.elements]
    return state


def _plain(value: Any) -> object:
    return tuple(value) if hasattr(value, "__len__") else value
