"""A generated scan and a glowing mesh of the same shape and colour, which should render alike."""

from typing import TYPE_CHECKING

import numpy as np
import OpenEXR

from tests.addon import sets
from tests.addon.pictures import decoded, shoot, written
from tests.addon.stage import assign
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy

SIZE, COLOUR = (120, 80), (0.8, 0.5, 0.3)


def ball_file(folder):
    """A smooth ball of radius 1, whose splats are small enough for a sharp outline."""
    numbers = np.arange(60_000)
    z, turns = (2 * numbers + 1) / len(numbers) - 1, 2.39996323 * numbers
    points = np.column_stack([np.sqrt(1 - z * z) * np.cos(turns), np.sqrt(1 - z * z) * np.sin(turns), z])
    return written(make(points, 0.008, COLOUR, 1.0), folder)


class Twins:
    """A scene with both, under one parent named Pair. `each` renders it with one and then with the other."""

    def __init__(self, blender, engine, file, size=SIZE):
        self._blender, self.scan = blender, shoot(blender, engine, file, size)
        self.mesh = blender.run(sets.add_sphere, (0, 0, 0), 1)
        blender.run(sets.paint, decoded(np.multiply(COLOUR, 255)).tolist(), (0, 0, 0))
        names = self.scan, self.mesh

        @blender.run
        def _():
            scene, objects = bpy.context.scene, bpy.data.objects
            objects.remove(objects["Light"])
            scene.collection.objects.link(pair := objects.new("Pair", None))
            for name in names:
                objects[name].parent = pair
            objects[names[1]].hide_render = True
            assign(scene.cycles, samples=64, use_adaptive_sampling=False)
            scene.eevee.taa_render_samples = 16

    def each(self, render):
        """Return what a function gives of the scan, and of the mesh."""
        results, scan, mesh = [], self.scan, self.mesh
        for shows_scan in (True, False):

            @self._blender.run
            def _(shows_scan=shows_scan):
                bpy.data.objects[mesh].hide_render = shows_scan
                if not shows_scan:  # so that the add-on has no part in the truth
                    bpy.data.objects.remove(bpy.data.objects[scan])

            results.append(render())
        return results


def channels(path):
    """The planes of a multilayer EXR, and its header."""
    parts = OpenEXR.File(str(path), separate_channels=True).parts
    planes = {name.removeprefix("ViewLayer."): one.pixels for part in parts for name, one in part.channels.items()}
    return planes, {key: value for part in parts for key, value in part.header.items()}
