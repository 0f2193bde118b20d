"""The CG, lamps and world round the scans, as plain values. Blender's own process imports this, so it needs no Numba.

Colours are scene-linear.
"""

from dataclasses import dataclass
from enum import IntFlag
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from ..colour.table import ColourTable
from ..splats import Array, Doubles, Floats

Colour = tuple[float, float, float]
BLACK = (0.0, 0.0, 0.0)
BRIGHTEST = 3.0  # the most light that matte surfaces take. Under AgX a scan's white has 16, which would be fireflies


class Rays(IntFlag):
    """The kinds of ray that an object can be visible to, apart from the camera's."""

    DIFFUSE = 1
    GLOSSY = 2
    TRANSMISSION = 4
    VOLUME_SCATTER = 8
    SHADOW = 16
    SPECULAR = GLOSSY | TRANSMISSION
    ALL = 31


class Role(NamedTuple):
    """The part that one placement of a scan takes in the light."""

    rays: Rays = Rays.ALL
    relight: float = 0.0  # at 1, the scene's light replaces the captured light


@dataclass(frozen=True, eq=False)
class Material:
    """What a surface does to the light, as far as scans are concerned."""

    colour: Colour = (0.8, 0.8, 0.8)  # the share of the light that it sends back
    emission: Colour = BLACK
    passes: Colour = BLACK  # the share that goes straight through
    mask: Floats | None = None  # (H, W) over the mesh's UVs, bottom row first. Where it is 0, all light passes
    mirrors: bool = False  # it may reflect a sharp picture
    refracts: bool = False


@dataclass(frozen=True, eq=False)
class Mesh:
    """The triangles of some CG. Hair or a volume has none, and only the corners of its box as positions."""

    positions: Floats  # (V, 3)
    triangles: Array  # (T, 3) rows of `positions`
    slots: Array  # (T,) the number of each triangle's material
    materials: tuple[Material, ...] = (Material(),)
    uvs: Floats | None = None  # (T, 3, 2), if any material has a mask

    @property
    def is_polished(self) -> bool:
        """Whether it may show a sharp picture of the scans."""
        return self.refracts or any(material.mirrors for material in self.materials)

    @property
    def refracts(self) -> bool:
        return any(material.refracts for material in self.materials)

    def corners(self, chosen: list[bool]) -> Floats:
        """Return the (T, 3, 3) corners of the triangles that have the chosen materials."""
        return np.asarray(self.positions[self.triangles[np.take(chosen, self.slots)]])


@dataclass(frozen=True, eq=False)
class Instances:
    """A mesh, and the places where it is."""

    mesh: Mesh
    matrices: Doubles  # (N, 4, 4), to the world
    casts_shadows: bool = True


@dataclass(frozen=True, eq=False)
class Lamp:
    """One of Blender's lights. It shines along the -Z of its matrix."""

    kind: Literal["POINT", "SPOT", "SUN", "AREA"]
    matrix: Doubles  # (4, 4), to the world
    power: Colour  # watts; for a sun, watts a square metre
    size: tuple[float, float] = (0.0, 0.0)  # half its width and height; for a sun, in radians
    round: bool = True
    angle: float = np.pi  # of a spot's cone or an area's spread
    blend: float = 0.0  # the part of a spot's cone that fades
    adds_light: bool = False  # otherwise its light is taken to be in the capture already
    casts_shadows: bool = True


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that lights and shades the scans."""

    instances: tuple[Instances, ...] = ()
    lamps: tuple[Lamp, ...] = ()
    world: Colour | Path = BLACK  # or an equirectangular EXR, with +Z at its top and +X in its middle


@dataclass(frozen=True, eq=False)
class Light:
    """All that the light of one moment depends on, apart from the placements of the scans."""

    roles: tuple[Role, ...]  # of each placement
    surroundings: Surroundings
    colour_table: ColourTable
    receives_shadows: bool = True  # whether the CG shades the scans, and lights them where it glows

    @property
    def acting_cg(self) -> tuple[Instances, ...]:
        """The CG that may shade the scans, or glow on them."""
        return self.surroundings.instances if self.receives_shadows else ()

    @property
    def changes_scans(self) -> bool:
        """Whether the scans may look otherwise than as captured."""
        shades = any(group.casts_shadows for group in self.acting_cg)
        glows = any(any(material.emission) for group in self.acting_cg for material in group.mesh.materials)
        adds = any(lamp.adds_light for lamp in self.surroundings.lamps)
        return shades or glows or adds or any(role.relight for role in self.roles)
