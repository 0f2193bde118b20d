"""A scan's edits at the evaluated frame, as the plain values that the renderer takes."""

import math
from dataclasses import replace
from typing import Any, cast

import bpy
import numpy as np
from numpy.typing import NDArray
from splatlod import Look
from splatlod.edit.cleaning import Cleaning, Erasure
from splatlod.edit.crops import Crop, Shape
from splatlod.edit.grade import grade
from splatlod.edit.sequences import number_at, number_in, numbered
from splatlod.worker import Source

from .. import scans
from . import settings

Matrix = NDArray[np.float64]


class Edited:
    """What all copies of one scan have in common."""

    def __init__(self, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> None:
        own = settings.of(cast(bpy.types.Mesh, mesh.evaluated_get(depsgraph)))
        self.source = source_at(mesh, own, depsgraph.scene_eval.frame_current)
        self._crops = [_Crop(crop, mesh, depsgraph) for crop in own.crops if crop.enabled and _exists(crop.object)]
        colour = grade(own.exposure, tuple(own.tint), own.saturation)
        self._look = Look(colour=colour, opacity=own.opacity, degree=own.degree, cleaning=cleaning(own, self.source))

    def look(self, levels: tuple[int, int], world: Matrix, copy: Matrix) -> Look:
        """`copy` leads from stored coordinates to the object's, and `world` from there on."""
        if not self._crops and levels == self._look.levels:
            return self._look
        return replace(self._look, levels=levels, crops=tuple(crop.stored(world, copy) for crop in self._crops))


class _Crop:
    """A child of the scan cuts all its copies alike. Any other crop cuts whatever passes through it in the world."""

    def __init__(self, crop: Any, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> None:
        empty = crop.object.evaluated_get(depsgraph)
        self._shape: Shape = "sphere" if empty.empty_display_type == "SPHERE" else "box"
        self._keeps = crop.mode == "KEEP"
        self._matrix = np.array(empty.matrix_world) * [*[empty.empty_display_size] * 3, 1]
        self._carried = bool(empty.parent) and scans.file_of(empty.parent.original.data) == scans.file_of(mesh)
        if self._carried:
            self._matrix = np.linalg.pinv(np.array(empty.parent.matrix_world)) @ self._matrix

    def stored(self, world: Matrix, copy: Matrix) -> Crop:
        to_stored = np.linalg.pinv(copy if self._carried else world @ copy)
        return Crop.placed(self._shape, to_stored @ self._matrix, self._keeps)


def _exists(empty: bpy.types.Object | None) -> bool:
    """A deleted object lives on, in no collection, while a crop points to it."""
    return bool(empty and empty.original.users_collection)


def cleaning(own: Any, source: Source) -> Cleaning:
    erasures = (Erasure(one.region, one.restores, one.fingerprint) for one in erasures_of(own, source))
    return Cleaning(own.least_opacity, own.largest_size if own.use_largest_size else math.inf, tuple(erasures))


def erasures_of(own: Any, source: Source) -> list[Any]:
    """In a sequence, each file has its own."""
    return [one for one in own.erasures if not own.use_sequence or one.number == number_in(source.path)]


def source_at(mesh: bpy.types.Mesh, own: Any, frame: int) -> Source:
    source = scans.source_of(mesh)
    numbers = range(own.first_number, own.last_number + 1, own.number_step)
    if not (own.use_sequence and numbers):
        return source
    number = number_at(numbers, frame - own.start_frame + own.offset, own.loop)
    return replace(source, path=numbered(scans.path_of(scans.file_of(mesh)), number))
