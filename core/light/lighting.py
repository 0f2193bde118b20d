"""The light of one moment of a scene: the scans' stand-ins, and the gain of any picture of them."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..camera import Camera
from ..colour.lookup import to_light
from ..images import exr
from ..offline import surfaces
from ..offline.accumulate import accumulate, painted
from ..offline.passes import flatten, unpremultiply
from ..offline.projections.base import Projection
from ..offline.projections.panorama import Panorama
from ..offline.shot import Moment, Shot
from ..options import Options
from ..raster.placement import Placement, placements_of
from ..runtime.memo import Memo
from ..splats import Doubles, Floats
from .clusters import boxes_of
from .stand_in.build import StandIn, stand_in
from .surroundings import BRIGHTEST, Light, Mesh, Rays, Role
from .tracing import emitters, geometry
from .tracing.gain import Picture, gain
from .tracing.paths import Scene

_GRID_POINTS = 70_000  # about how many points of a frame the light is traced at
_KNEE, _OVER = 0.8, 0.4  # a relit scan's colour is its light up to the knee, and never more than this over it
_SKY_SIZE = 64, 32


class Group(NamedTuple):
    """Placements that share a stand-in and a role."""

    stand_in: StandIn
    role: Role
    members: list[int]


class Lighting:
    """Scans among their surroundings. What is slow is worked out when first needed, and kept in the memo."""

    def __init__(self, placements: Sequence[Placement], light: Light, memo: Memo, threads: int | None = None) -> None:
        self.placements, self.light, self.threads, self._memo = placements_of(placements), light, threads, memo

    @cached_property
    def groups(self) -> list[Group]:
        alike = defaultdict(list)
        for number, (placement, role) in enumerate(zip(self.placements, self.light.roles, strict=True)):
            alike[placement.scan, placement.look, role].append(number)
        boxes = np.concatenate([np.empty((0, 2, 3)), *map(boxes_of, self.light.surroundings.instances)])
        share = 0.5 ** int(np.log2(len(alike) or 1))
        return [
            Group(stand_in(scan, look, self._matrices(members), boxes, share, self._memo), role, members)
            for (scan, look, role), members in alike.items()
        ]

    def surfel_light(self, made: StandIn) -> Floats:
        """Return the scene-linear light of each surfel."""
        return to_light(self.light.colour_table, made.surfels["colour"]).clip(max=BRIGHTEST)

    def light_of(self, rgba: Floats) -> Floats:
        """Return the scene-linear light of a picture of scans, not premultiplied."""
        return to_light(self.light.colour_table, unpremultiply(rgba))

    def skies(self) -> dict[int, Placement]:
        """Return the sky alone of each placement that has one, by its number."""
        skies = {}
        for group in self.groups:
            for number in group.members if group.stand_in.sky.radius < np.inf else ():
                look = self.placements[number].look
                look = look.with_crops(group.stand_in.sky.crop)
                skies[number] = replace(self.placements[number], look=look)
        return skies

    def gain(self, shown: Sequence[int], projection: Projection, layers: Floats, points: int = _GRID_POINTS) -> Floats:
        """Return the gain of `Frame.layers` that show these placements, traced at about so many points."""
        width, height = projection.size
        stride = max(round((width * height / points) ** 0.5), 1)
        captured = self.light_of(layers[:, ::stride, ::stride, :4].sum(axis=0))
        relight = self._relight(shown, projection, stride)
        scales = self._relit_scales(layers) if np.any(relight) else np.ones((height, width), np.float32)
        picture = Picture(projection, surfaces.depths_of(layers, self.threads), captured, relight, stride, scales)
        return gain(self._scene, picture, self.threads)

    def _relit_scales(self, layers: Floats) -> Floats:
        """Return what brings each pixel's light down to a colour. Under AgX a white wall has 16 times white's."""
        light = self.light_of(layers[..., :4].sum(axis=0)).max(axis=2).clip(_KNEE)
        return np.asarray((_KNEE + _OVER * np.tanh((light - _KNEE) / _OVER)) / light)

    def _relight(self, shown: Sequence[int], projection: Projection, stride: int) -> Floats | float:
        """Return the Relight at every `stride`th pixel."""
        values = [self.light.roles[number].relight for number in shown]
        if len(set(values)) <= 1:
            return max(values, default=0.0)
        flat = [painted(self.placements[number], value) for number, value in zip(shown, values, strict=True)]
        return unpremultiply(self._draw(flat, projection)[::stride, ::stride])[..., 0]

    def _draw(self, placements: Sequence[Placement], projection: Projection) -> Floats:
        matrices = np.reshape([placement.matrix for placement in placements], (-1, 4, 4))
        return flatten(accumulate(placements, Shot((Moment(projection, matrices),)), Options(threads=self.threads)))

    @cached_property
    def _scene(self) -> Scene:
        around = self.light.surroundings
        pixels = exr.read_colour(around.world) if isinstance(around.world, Path) else [[around.world]]
        world, sun = emitters.split_world(np.nan_to_num(np.asarray(pixels, np.float32)).clip(0))
        listed = [*map(emitters.of_lamp, around.lamps), *emitters.of_meshes(self.light.acting_cg), *sun]
        lamps = emitters.fewer(np.array(listed, emitters.EMITTER))
        return Scene(self._cg_geometry(), self._scan_geometry(), lamps, self._backgrounds(world))

    def _cg_geometry(self) -> geometry.Geometry:
        cg = []
        for instances in self.light.acting_cg:
            if instances.casts_shadows and len(instances.mesh.triangles):
                shape = self._memo.get(_digest(instances.mesh), partial(geometry.mesh_shape, instances.mesh))
                cg.append(geometry.Placed(shape, instances.matrices, Rays.ALL, mesh=instances.mesh))
        return geometry.pack(cg)

    def _scan_geometry(self) -> geometry.Geometry:
        scans = []
        for made, role, members in self.groups:
            if len(made.surfels):
                key = "shape", made.key, self.light.colour_table.key
                shape = self._memo.get(key, partial(self._surfel_shape, made))
                scans.append(geometry.Placed(shape, self._matrices(members), role.rays, role.relight))
        return geometry.pack(scans)

    def _surfel_shape(self, made: StandIn) -> geometry.Shape:
        return geometry.surfel_shape(made.surfels, self.surfel_light(made))

    def _backgrounds(self, world: Floats) -> Floats:
        """Return `Scene.backgrounds`. A sky adds its light to the world's, as it casts no shadow."""
        roles = self.light.roles
        skies = {number: sky for number, sky in self.skies().items() if Rays.DIFFUSE in roles[number].rays}
        if not skies:
            return np.stack([world, world])
        middle = next(group.stand_in.sky.centre for group in self.groups if group.members[0] in skies)
        eye = (np.asarray(next(iter(skies.values())).matrix) @ (*middle, 1))[:3]
        panorama = Panorama(Camera.look_at(eye, eye + np.eye(3)[0], (0, 0, 1)).view, _SKY_SIZE)
        rgba = self._draw(list(skies.values()), panorama)
        sky = self.light_of(rgba).clip(max=BRIGHTEST) * rgba[..., 3:]
        sky = sky.repeat(max(len(world) // len(sky), 1), axis=0).repeat(max(len(world) // len(sky), 1), axis=1)
        return np.stack([world + sky, world + sky * np.float32(1 - max(roles[number].relight for number in skies))])

    def _matrices(self, members: list[int]) -> Doubles:
        return np.array([self.placements[number].matrix for number in members], float)


def _digest(mesh: Mesh) -> bytes:
    """Return a name for a mesh's faces."""
    digest = hashlib.sha1(usedforsecurity=False)
    for array in (mesh.positions, mesh.triangles, mesh.slots, mesh.uvs):
        digest.update(b"" if array is None else array.tobytes())
    return digest.digest()
