"""Put a panorama of the scans into the world. EEVEE takes its light from there, and not from meshes."""

import pickle
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from splatlod import Camera, Options
from splatlod.light.clusters import are_solid, boxes_of, viewpoint_in
from splatlod.light.surroundings import Rays
from splatlod.maths.points import radii_of
from splatlod.offline.projections.panorama import Panorama
from splatlod.offline.shot import Moment, Shot
from splatlod.worker.jobs.light import Lit
from splatlod.worker.jobs.render import Picture, RenderEnvironment

from ... import session
from ...data import render_settings
from .. import nodes, temporary_data
from ..nodes import Value
from ..overrides import override, restore_in, world_trees
from ..scan_images import copy_pixels
from ..scene_objects import editable_worlds
from ..temporary_data import LIGHT

NEAR = 0.01


class EnvironmentMap:
    """The panorama of one scene, and the temporary nodes that show it."""

    def __init__(self, *, may_replace_world: bool) -> None:
        """A viewport may not replace a world that takes no nodes, or the user's edits would go to the copy."""
        self._may_replace_world = may_replace_world
        self._names: list[str] = []  # of the images for the scans' colour and coverage
        self._job: RenderEnvironment | None = None
        self._drawn = b""  # the pickled job whose pixels the images hold

    def jobs(
        self, depsgraph: bpy.types.Depsgraph, lit: Lit, memory: str, threads: int | None
    ) -> list[RenderEnvironment]:
        """Return the job that renders the panorama, unless nothing in it has changed."""
        width, (eye, near) = render_settings.of(depsgraph.scene).panorama_width, _viewpoint(depsgraph, lit)
        shown = tuple(number for number, role in enumerate(lit.light.roles) if role.rays & (Rays.DIFFUSE | Rays.GLOSSY))
        placements = tuple(lit.placements[number] for number in shown)
        view = Camera.look_at(eye, eye + Vector((1, 0, 0)), (0, 0, 1)).view  # a world's picture has +X in its middle
        matrices = np.reshape([placed.matrix for placed in placements], (-1, 4, 4))
        shot = Shot((Moment(Panorama(view, (width, width // 2), near=near), matrices),))
        out = session.worker().share(f"environment-{memory}", (2, width // 2, width, 4))
        # It is seen from inside the CG, which would shade all of it.
        lit = lit._replace(light=replace(lit.light, receives_shadows=False), shown=shown)
        picture = Picture(placements, shot, Options(threads=threads), lit if lit.light.changes_scans else None)
        self._job = RenderEnvironment(picture, lit.light.colour_table, out)
        return [] if pickle.dumps(self._job) == self._drawn else [self._job]

    def show(self, scene: bpy.types.Scene, rays: Rays, *, is_new: bool) -> None:
        """Show the panorama to these kinds of ray. If it `is_new`, the job has just rendered it."""
        if is_new:
            temporary_data.set_aside([bpy.data.images[name, None] for name in self._names])
            images = [temporary_data.new_image(*self._job.picture.shot.size, LIGHT) for _ in range(2)]
            copy_pixels(images, self._job.out)
            self._names, self._drawn = [image.name for image in images], pickle.dumps(self._job)
        for tree in world_trees():
            temporary_data.remove_nodes_of(tree)
        restore_in(world_trees(), keeping=("mute",))
        for tree in editable_worlds(scene, may_replace=self._may_replace_world) if rays else ():
            images = [bpy.data.images[name, None] for name in self._names]
            _add_panorama(tree, images, as_light=Rays.DIFFUSE in rays)


def _add_panorama(tree: Any, images: list[bpy.types.Image], *, as_light: bool) -> None:
    """Give a world an output for EEVEE, where the images hide it from glossy rays, or from all but the camera's."""
    own, active, output = set(tree.nodes), tree.nodes.active, tree.get_output_node("EEVEE")
    colour, coverage = (nodes.value(tree, "ShaderNodeTexEnvironment", image=image) for image in images)
    ray = Value(nodes.add(tree, "ShaderNodeLightPath").outputs["Is Camera Ray" if as_light else "Is Glossy Ray"])
    scans = nodes.value(tree, "ShaderNodeBackground", colour, 1.0)
    mix = nodes.add(tree, "ShaderNodeMixShader", coverage * (1 - ray if as_light else ray), label="Scans (temporary)")
    tree.links.new(scans.socket, mix.inputs[2])
    end = nodes.add(tree, "ShaderNodeOutputWorld", Value(mix.outputs[0]), target="EEVEE")
    for name, target in (("Surface", mix.inputs[1]), ("Volume", end.inputs["Volume"])) if output else ():
        for link in output.inputs[name].links:
            tree.links.new(link.from_socket, target)
    if output and output.target == "EEVEE":
        override(output, target="CYCLES")
    for row, node in enumerate(node for node in tree.nodes if node not in own):
        node.name, node.location, node.hide, node.select = LIGHT, (300, -100 - 40 * row), True, False
    tree.nodes.active = active


def _viewpoint(depsgraph: bpy.types.Depsgraph, lit: Lit) -> tuple[Vector, float]:
    """Return where the panorama is seen from, and how far from there it begins.

    That is the Panorama Origin, else the largest polished object that is not flat, else the largest other, else the
    camera.
    """
    if chosen := render_settings.of(depsgraph.scene_eval).panorama_origin:
        return chosen.evaluated_get(depsgraph).matrix_world.translation.copy(), NEAR
    cg = lit.light.surroundings.instances
    solids = [(group.mesh.is_polished, box) for group in cg for box in boxes_of(group)[are_solid(group)]]
    if not solids:
        scene = depsgraph.scene_eval
        return (scene.camera.matrix_world.translation if scene.camera else scene.cursor.location).copy(), NEAR
    eye, near = viewpoint_in(max(solids, key=lambda solid: (solid[0], radii_of(solid[1])))[1])
    return Vector(eye), near
