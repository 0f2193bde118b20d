"""Compare the colours of a mesh with those of the scan `ball`."""

from typing import TYPE_CHECKING

import numpy as np

from tests.addon.pictures import UPRIGHT
from tests.core import meshes
from tests.core.scenes import SH_DC

if TYPE_CHECKING:
    import bpy

SCAN, MESH = "ball é", "ball é mesh"
TEXTURED = {"faces": 500, "resolution": 32, "use_texture": True, "size": 128}


def colours_of(directions):
    """Those of the ball, given directions from its middle in the world."""
    return 0.5 + SH_DC * 0.7 * meshes.unit(directions) @ UPRIGHT[:3, :3]


def texture_of(name):
    [link] = bpy.data.objects[name].data.materials[0].node_tree.nodes["Principled BSDF"].inputs["Base Color"].links
    return link.from_node.image


def assert_textured(blender, name=MESH, size=128):
    """An object's texture has this size, is packed, and has the ball's colours at its vertices."""

    def read():
        mesh, image = bpy.data.objects[name].data, texture_of(name)
        assert image.packed_file
        points = [mesh.vertices[loop.vertex_index].co[:] for loop in mesh.loops]
        return points, [item.vector[:] for item in mesh.uv_layers[0].uv], image.pixels[:]

    points, uvs, pixels = map(np.array, blender.run(read))
    across, up = (size * uvs).astype(int).T
    assert abs(pixels.reshape(size, size, 4)[up, across, :3] - colours_of(points)).max() < 0.03
