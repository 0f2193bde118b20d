"""Turn lamps, glowing meshes and a world's sun into one kind of thing: a set of points that give light.

Light is measured as the radiance that it gives a white surface, which is its irradiance over pi. The lamps' formulas
are Cycles'.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...maths.matrices import Triple
from ...maths.points import moved, normals_of
from ...maths.vectors import dot, plus, scaled, triple, unit
from ...runtime.jit import Record, inline
from ...splats import Array, Doubles, Floats
from ..surroundings import Instances, Lamp
from .sampling import RAYS, SAMPLES, SPHERE, SQUARE
from .trace import FAR

DISTANT, SPOT, AREA, TWO_SIDED = range(4)
# A SPOT is dark outside `edge`, a cosine, and fades in over `fade`. An AREA's `edge` is the tangent of half its spread.
# `softening` is added to squared distances, as each point stands for a patch. It takes `rays` from each point.
EMITTER = np.dtype(
    [("places", "f8", (SAMPLES, 3)), ("axes", "f4", (SAMPLES, 3)), ("colour", "f8", 3)]
    + [(name, "f8") for name in ("edge", "fade", "softening")]
    + [(name, "i8") for name in ("kind", "adds_light", "casts_shadows", "rays")],
    align=True,
)
_LAMP_RAYS, _CONE_SAMPLES = 4, 8
_MOST_APART = 16
_BRIGHT = 6.0  # times a world's mean light. What is over it is sampled as a lamp is


class Incoming(NamedTuple):
    """The light from one point of an emitter."""

    direction: Triple
    distance: float
    weight: float  # times the emitter's colour


@inline
def incoming(emitter: Record, sample: int, point: Triple, normal: Triple) -> Incoming:
    """Return the light that one of an emitter's points gives a surface, as if nothing were in the way."""
    place = triple(emitter.places[sample])
    if emitter.kind == DISTANT:
        return Incoming(place, FAR, max(dot(place, normal), 0.0))
    offset = plus(place, point, -1.0)
    distance = math.sqrt(dot(offset, offset)) + 1e-30
    direction = scaled(offset, 1 / distance)
    weight = _profile(emitter, -dot(direction, emitter.axes[sample])) * max(dot(direction, normal), 0.0)
    return Incoming(direction, distance * (1 - 1e-4), weight / (distance * distance + emitter.softening))


@inline
def cone_at(emitter: Record, point: Triple) -> float:
    """Return the part of a spot's light that its cone lets out towards a point, and for any other emitter 1."""
    if emitter.kind != SPOT or emitter.edge < -1 or emitter.rays == RAYS:  # merged spots have no one cone
        return 1.0
    total = 0.0
    for sample in range(_CONE_SAMPLES):
        total += _profile(emitter, dot(unit(plus(point, emitter.places[sample], -1.0)), emitter.axes[sample]))
    return total / _CONE_SAMPLES


@inline
def _profile(emitter: Record, cosine: float) -> float:
    """Return how strongly an emitter shines at an angle to its axis."""
    if emitter.kind == SPOT:
        inside = min(max((cosine - emitter.edge) / emitter.fade, 0.0), 1.0)
        return float(inside * inside * (3 - 2 * inside))
    if emitter.kind == AREA:
        return float(max(cosine - math.sqrt(max(1 - cosine * cosine, 0.0)) / emitter.edge, 0.0))
    return abs(cosine)


def of_lamp(lamp: Lamp) -> Array:
    """Return a lamp's EMITTER."""
    axes, power = lamp.matrix[:3, :3] / (np.linalg.norm(lamp.matrix[:3, :3], axis=0) + 1e-30), np.array(lamp.power)
    shared = {
        "adds_light": lamp.adds_light,
        "casts_shadows": lamp.casts_shadows,
        "rays": _LAMP_RAYS if any(lamp.size) else 1,
    }
    radii, angles = np.sqrt(SQUARE[:, :1]), 2 * np.pi * SQUARE[:, 1:]
    flat = radii * np.hstack([np.cos(angles), np.sin(angles)]) if lamp.round else 2 * SQUARE - 1
    if lamp.kind == "SUN":
        away = radii * lamp.size[0]
        places = np.hstack([flat / radii * np.sin(away), np.cos(away)]) @ axes.T
        return _emitter(kind=DISTANT, places=places, colour=power / np.pi, **shared)
    shared |= {"axes": -axes[:, 2]}
    if lamp.kind == "AREA":
        places = moved(np.column_stack([flat * lamp.size, np.zeros(SAMPLES)]), lamp.matrix)
        half = min(max(lamp.angle / 2, 0.01), np.pi / 2 - 1e-6)
        colour = power / np.pi**2 * math.tan(half) / (math.tan(half) - half)
        softening = np.var(places, axis=0).sum() / SAMPLES
        return _emitter(kind=AREA, places=places, colour=colour, edge=math.tan(half), softening=softening, **shared)
    edge = math.cos(lamp.angle / 2) if lamp.kind == "SPOT" else -2.0
    cone = {"edge": edge, "fade": max((1 - edge) * lamp.blend, 1e-9), "softening": lamp.size[0] ** 2 / 4}
    places = lamp.matrix[:3, 3] + 0.87 * lamp.size[0] * SPHERE  # which spreads them across as a disc's are
    return _emitter(kind=SPOT, places=places, colour=power / (2 * np.pi) ** 2, **cone, **shared)


def fewer(emitters: Array) -> Array:
    """Return the strongest emitters as they are, and the rest merged with their like, as each costs many rays."""
    shining = emitters[emitters["colour"].any(axis=1)]
    strengths = np.where(shining["kind"] == DISTANT, np.inf, shining["colour"].sum(axis=1))
    ordered = shining[np.argsort(-strengths, kind="stable")]
    alike = defaultdict(list)
    for emitter in ordered[_MOST_APART:]:
        hue = np.round(4 * emitter["colour"] / abs(emitter["colour"]).max())  # a lamp's power may be negative
        alike[*emitter[["kind", "adds_light", "casts_shadows"]].item(), round(emitter["edge"], 1), *hue].append(emitter)
    return np.array([*ordered[:_MOST_APART], *(_merged(np.array(listed)) for listed in alike.values())], EMITTER)


def _merged(emitters: Array) -> Array:
    """Return one EMITTER whose points are drawn from several, by their strengths."""
    merged, picks = np.array(emitters[0]), _pick(abs(emitters["colour"]).sum(axis=1), SQUARE[:, 0])
    for name in ("places", "axes"):
        merged[name] = emitters[name][picks, np.arange(SAMPLES)]
    merged["colour"], merged["rays"] = emitters["colour"].sum(axis=0), RAYS
    return merged


def of_meshes(instances: Sequence[Instances]) -> list[Array]:
    """Return an EMITTER for each glowing material."""
    glowing: dict[Triple, list[tuple[Floats, Doubles]]] = {}
    for group in instances:
        for emission in {material.emission for material in group.mesh.materials if any(material.emission)}:
            corners = group.mesh.corners([material.emission == emission for material in group.mesh.materials])
            glowing.setdefault(emission, []).append((corners, group.matrices))
    return [emitter for emission, parts in glowing.items() if (emitter := _of_triangles(emission, parts)) is not None]


def _of_triangles(emission: Triple, parts: list[tuple[Floats, Doubles]]) -> Array | None:
    """Return the EMITTER of some meshes' instances, or None if they have no area."""
    picked, areas = [], []
    for corners, matrices in parts:
        own = np.linalg.norm(normals_of(corners), axis=1) / 2
        if own.sum() > 0:
            chosen = corners[_pick(own, SQUARE[:, 0])]
            copies = matrices[_pick(np.ones(len(matrices)), SQUARE[::-1, 1])]
            picked.append(moved(chosen, copies))
            growth = np.linalg.norm(normals_of(picked[-1]), axis=1) / np.linalg.norm(normals_of(chosen), axis=1)
            areas.append(own.sum() * len(matrices) * growth.mean())
    if not sum(areas) > 0:
        return None
    triangles = np.array(picked)[_pick(np.array(areas), SQUARE[:, 1]), np.arange(SAMPLES)]
    root, along = np.sqrt((SQUARE[:, :1] * 97) % 1), (SQUARE[:, 1:] * 89) % 1  # digits that the picks left unused
    places = (1 - root) * triangles[:, 0] + root * (along * triangles[:, 1] + (1 - along) * triangles[:, 2])
    axes = normals_of(triangles) / (np.linalg.norm(normals_of(triangles), axis=1, keepdims=True) + 1e-30)
    light = {"colour": np.multiply(emission, sum(areas) / np.pi), "softening": sum(areas) / (np.pi * SAMPLES)}
    return _emitter(kind=TWO_SIDED, places=places, axes=axes, **light, adds_light=1, casts_shadows=1, rays=RAYS)


def split_world(world: Floats) -> tuple[Floats, list[Array]]:
    """Return an equirectangular world without its brightest light, and the EMITTER of that, if there is any."""
    height, width, _ = world.shape
    latitudes = np.pi * (0.5 - np.arange(0.5, height) / height)
    solid_angles = np.cos(latitudes)[:, None] * (2 * np.pi**2 / (height * width))
    brightness = world.mean(axis=2)
    over = (1 - _BRIGHT * (brightness * solid_angles).sum() / (4 * np.pi) / (brightness + 1e-30)).clip(0)
    bright = world * (over * solid_angles)[..., None]
    if not bright.any():
        return world, []
    rows, columns = np.divmod(_pick(bright.sum(axis=2).ravel(), SQUARE[:, 0]), width)
    within = (SQUARE * (97, 89)) % 1  # digits that the pick left unused
    up, around = np.pi * (0.5 - (rows + within[:, 0]) / height), 2 * np.pi * (0.5 - (columns + within[:, 1]) / width)
    places = np.column_stack([np.cos(up) * np.cos(around), np.cos(up) * np.sin(around), np.sin(up)])
    sun = _emitter(kind=DISTANT, places=places, colour=bright.sum(axis=(0, 1)) / np.pi, casts_shadows=1, rays=RAYS)
    return (world * (1 - over)[..., None]).astype(np.float32), [sun]


def _pick(weights: Array, shares: Array) -> Array:
    """Return the item that lies at each share of the weights' running sum."""
    running = np.cumsum(weights, dtype=float)
    return np.asarray(np.searchsorted(running, shares * running[-1], "right"))


def _emitter(**fields: object) -> Array:
    emitter = np.zeros((), EMITTER)
    for name, value in fields.items():
        emitter[name] = value
    return emitter
