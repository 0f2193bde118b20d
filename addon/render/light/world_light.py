"""Find the light that a world gives. Only Blender can work out its textures, so a second one renders them."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import bpy
from splatlod.light.surroundings import BLACK, Colour
from splatlod.worker import WorkerError

from ... import session
from ...data import render_settings
from ...sync.node_inputs import live_nodes
from ...sync.shaders import ShaderReader
from .. import main_thread
from ..overrides import override
from ..temporary_data import NAME

PICTURE = "world.exr"
SCAN_LIGHT = "splat_lod_unlit"  # marks a world that version 0.1.0 gave a panorama of the scans. Files hold it


class WorldLight:
    """Renders a world's light, and keeps the last picture."""

    def __init__(self) -> None:
        self.key: object = None  # what the picture shows
        self._folder = Path()
        self._process: subprocess.Popen[bytes] | None = None

    def start(self, world: Any, frame: int) -> Colour | None:
        """Return an evaluated world's one colour, or else begin to render it, if that is not done already."""
        colour, is_plain = ShaderReader("CYCLES").emission(world, world.color) if world else (BLACK, True)
        if is_plain:
            return colour
        if (key := _state(world, frame)) != self.key:
            self.stop()
            self.key, self._folder = key, Path(tempfile.mkdtemp(dir=session.worker().folder))
            self._process = _start_blender(world.original, frame, self._folder)
        return None

    @property
    def is_busy(self) -> bool:
        return bool(self._process and self._process.poll() is None)

    def wait(self) -> Path:
        """Return the picture of the world that was last started."""
        self._process.wait()
        if not (self._folder / PICTURE).exists():
            self.stop()
            raise WorkerError("The light of the world could not be rendered. Is the temporary folder full?")
        return self._folder / PICTURE

    def stop(self) -> None:
        """End any render, and delete its files."""
        if self._process:
            self._process.kill()
            self._process.wait()
            shutil.rmtree(self._folder, ignore_errors=True)
        self.key = self._process = None


def _start_blender(world: bpy.types.World, frame: int, folder: Path) -> subprocess.Popen[bytes]:
    """Start a Blender that renders a world into a folder."""
    source, script = folder / "world.blend", Path(__file__).with_name("world_script.py")
    if world.library:  # which would be written only as a link
        source = Path(bpy.path.abspath(world.library.filepath))
    else:
        main_thread.call(lambda: bpy.data.libraries.write(str(source), {world}, path_remap="ABSOLUTE"))
    blender = [bpy.app.binary_path, "-b", "--factory-startup", "-P", str(script), "--"]
    command = blender if bpy.app.binary_path else [sys.executable, "-P", str(script)]  # as for the bpy module
    # It must have a profile of its own. In the user's, it would remove the libraries of the extensions that it lacks.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("BLENDER_USER_")}
    environment["BLENDER_USER_RESOURCES"] = str(folder)
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    return subprocess.Popen([*command, source, world.name, str(frame), folder / PICTURE], env=environment, **quiet)


def switch_off_scan_light(scene: bpy.types.Scene) -> None:
    """Mute the panorama in a "Scan Light" world, which would light the scene a second time."""
    world: Any = scene.world
    if render_settings.of(scene).use_light and world and SCAN_LIGHT in world and world.node_tree:
        for link in world.node_tree.links:
            if link.from_node.label == "Scans" and link.to_node.type == "MIX_SHADER":
                override(link.to_node, mute=True)


def _state(world: Any, frame: int) -> object:
    """Return the settings and links of an evaluated world's nodes, to tell when its picture is out of date."""
    state: list[object] = [world.original.session_uid]
    for node in (node for node in live_nodes(world.node_tree) if not node.name.startswith(NAME)):
        own = [
            entry for entry in node.bl_rna.properties if entry.identifier not in bpy.types.ShaderNode.bl_rna.properties
        ]
        state += [node.name, *(_plain(getattr(node, entry.identifier)) for entry in own if entry.type != "POINTER")]
        state += [_plain(getattr(socket, "default_value", None)) for socket in (*node.inputs, *node.outputs)]
        state += [(link.from_socket.path_from_id(), link.is_muted) for socket in node.inputs for link in socket.links]
        if image := getattr(node, "image", None):
            state += [
                image.name_full,
                image.filepath,
                image.colorspace_settings.name,
                image.source in ("SEQUENCE", "MOVIE") and frame,
            ]
        if ramp := getattr(node, "color_ramp", None):
            state += [(stop.position, *stop.color) for stop in ramp.elements]
        if mapping := getattr(node, "mapping", None):
            state += [point.location[:] for curve in mapping.curves for point in curve.points]
    return state


def _plain(value: Any) -> object:
    return tuple(value) if hasattr(value, "__len__") else value
