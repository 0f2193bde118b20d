"""Put a panorama of the scans into a copy of the world. EEVEE takes its light from there, and not from meshes."""

import pickle
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from splatlod import Camera, Options
from splatlod.light.clusters import are_solid, boxes_of, radii_of, viewpoint_in
from splatlod.light.surroundings import Rays
from splatlod.offline.projections.equirectangular import Panorama
from splatlod.offline.shot import Moment, Shot
from splatlod.worker.jobs.light import Lit
from splatlod.worker.jobs.render import RenderEnvironment

from ... import session
from ...data import render_settings
from .. import nodes, temporary_data
from ..scan_images import copy_pixels
from ..temporary_data import NAME, ORIGINAL


class EnvironmentMap:
    """The temporary world of one scene, and the panorama in it."""

    def __init__(self, colour_space: str) -> None:
        self._colour_space = colour_space
        self._names: list[str] = []  # of the images for the scans' colour and coverage
        self._job: RenderEnvironment | None = None
        self._drawn = b""  # the pickled job whose pixels the images hold

    def jobs(self, depsgraph: bpy.types.Depsgraph, lit: Lit, threads: int | None) -> list[RenderEnvironment]:
        """Return the job that renders the panorama, unless nothing in it has changed."""
        width, (eye, near) = render_settings.of(depsgraph.scene).panorama_width, _viewpoint(depsgraph, lit)
        shown = tuple(number for number, role in enumerate(lit.light.roles) if role.rays & (Rays.DIFFUSE | Rays.GLOSSY))
        placements = tuple(lit.placements[number] for number in shown)
        view = Camera.look_at(eye, eye + Vector((1, 0, 0)), (0, 0, 1)).view  # a world's picture has +X in its middle
        matrices = np.reshape([placed.matrix for placed in placements], (-1, 4, 4))
        shot = Shot((Moment(Panorama(view, (width, width // 2), near=near), matrices),))
        out = session.worker().share(f"environment-{id(self)}", (2, width // 2, width, 4))
        # It is seen from inside the CG, which would shade all of it.
        lit = lit._replace(light=replace(lit.light, receives_shadows=False), shown=shown)
        self._job = RenderEnvironment(
            placements, shot, Options(threads=threads), out, lit if lit.light.changes_scans else None
        )
        return [] if pickle.dumps(self._job) == self._drawn else [self._job]

    def show(self, scene: bpy.types.Scene, *, as_light: bool) -> None:
        """Take in the panorama that the job has rendered."""
        if not self._names:
            # They hold bytes, to which Blender applies a colour space.
            images = [bpy.data.images.new(NAME, *self._job.shot.size, is_data=is_data) for is_data in (False, True)]
            images[0].colorspace_settings.name = self._colour_space  # type: ignore[assignment]
            self._names, original = [image.name for image in images], temporary_data.own_world(scene)
            scene.world = _new_world(original, images, as_light)
            if original:
                scene.world[ORIGINAL] = original
        images = [bpy.data.images[name, None] for name in self._names]
        copy_pixels(images, self._job.out)
        for changed in (*images, scene.world):
            changed.update_tag()
        self._drawn = pickle.dumps(self._job)


def _new_world(original: bpy.types.World | None, images: list[bpy.types.Image], as_light: bool) -> Any:
    """Copy a world, with the images hiding it from glossy rays, or with `as_light` from all but the camera's."""
    world: Any = original.copy() if original else bpy.data.worlds.new(NAME)
    world.name, world.use_fake_user = NAME, False
    if not original or not (nodes.BLENDER_5 or original.use_nodes):
        _make_plain(world, original.color[:] if original else (0, 0, 0))
    tree = world.node_tree
    colour, coverage = (nodes.add(tree, "ShaderNodeTexEnvironment", image=image).outputs[0] for image in images)
    ray = nodes.add(tree, "ShaderNodeLightPath").outputs["Is Camera Ray" if as_light else "Is Glossy Ray"]
    if as_light:
        ray = nodes.add(tree, "ShaderNodeMath", 1.0, nodes.Value(ray), operation="SUBTRACT").outputs[0]
    share = nodes.add(tree, "ShaderNodeMath", nodes.Value(ray), nodes.Value(coverage), operation="MULTIPLY")
    background = nodes.add(tree, "ShaderNodeBackground", nodes.Value(colour), 1.0)
    output = tree.get_output_node("EEVEE") or nodes.add(tree, "ShaderNodeOutputWorld")
    mix = nodes.add(tree, "ShaderNodeMixShader", nodes.Value(share.outputs[0]))
    for link in output.inputs["Surface"].links:
        tree.links.new(link.from_socket, mix.inputs[1])
    tree.links.new(background.outputs[0], mix.inputs[2])
    tree.links.new(mix.outputs[0], output.inputs["Surface"])
    return world


def _make_plain(world: Any, colour: tuple[float, ...]) -> None:
    """Replace a world's nodes with a background of one colour."""
    if not nodes.BLENDER_5:
        world.use_nodes = True
    world.color = colour
    world.node_tree.nodes.clear()
    background = nodes.add(world.node_tree, "ShaderNodeBackground", (*colour, 1))
    nodes.add(world.node_tree, "ShaderNodeOutputWorld", nodes.Value(background.outputs[0]))


def _viewpoint(depsgraph: bpy.types.Depsgraph, lit: Lit) -> tuple[Vector, float]:
    """Return where the panorama is seen from, and how far from there it begins.

    That is the Panorama Origin, else the largest polished object that is not flat, else the largest other.
    """
    if chosen := render_settings.of(depsgraph.scene_eval).panorama_origin:
        return chosen.evaluated_get(depsgraph).matrix_world.translation.copy(), 0.01
    ranked = [
        ((is_solid, is_solid and instances.mesh.is_polished, radii_of(box)), box)
        for instances in lit.light.surroundings.instances
        for box, is_solid in zip(boxes_of(instances), are_solid(instances), strict=True)
    ]
    _, box = max(ranked, key=lambda pair: pair[0])
    eye, near = viewpoint_in(box)
    return Vector(eye), near
