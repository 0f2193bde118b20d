"""A scan's edits at the evaluated frame, as the plain values that the renderer takes."""

import math
from dataclasses import replace
from typing import Any

import bpy
import numpy as np
from splatlod import Look
from splatlod.edit import regions
from splatlod.edit.fingerprints import fingerprint
from splatlod.edit.grade import grade
from splatlod.edit.parts import Part, only, split
from splatlod.edit.sequences import number_in
from splatlod.look import Cleaning, Crop, Erasure, Row
from splatlod.splats import Doubles
from splatlod.worker import Source

from ..data import copies, edit_settings, modifiers, scans
from ..data.edit_settings import ERASED
from ..data.shown_scans import ShownCopy
from .sources import extracted_at

HIGHLIGHT = (0.4, 0, 0, 0.6), (0, 0.4, 0, 0.3), (0, 0, 0.4, 0)  # towards the orange of Blender's own selections


class ScanEdits:
    """A scan's source and edits, read once for all its copies."""

    def __init__(self, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> None:
        settings = edit_settings.of(mesh.evaluated_get(depsgraph))
        self.source = extracted_at(mesh, settings, depsgraph.scene_eval.frame_current)
        self._crops = [_crop(crop, mesh, depsgraph) for crop in settings.crops if crop.enabled and exists(crop.object)]
        self.own_crops = tuple(crop for crop, in_world in self._crops if not in_world)
        colour, self.cleaning = _colour(settings), cleaning(settings, self.source)
        self._look = Look(colour=colour, opacity=settings.opacity, degree=settings.degree, cleaning=self.cleaning)
        self._recolours = [Part(one.region, _colour(one), one.opacity) for one in settings.recolours if one.region]
        self._selection = [Part(settings.selection, HIGHLIGHT, 1)] if settings.selection else []

    def look(self, levels: tuple[int, int], world: Doubles, copy: ShownCopy) -> Look:
        """Return the look of a whole copy, in an object that has this matrix."""
        if not (self._crops or copy.bend) and levels == self._look.levels:
            return self._look
        # A bend comes before crops, so those that must bend along with the scan are erasures.
        # What a free crop keeps is added to what the others do, which an erasure could not allow for.
        keeps_more = any(crop.keeps and in_world for crop, in_world in self._crops)
        resting = [crop for crop in self.own_crops if copy.bend and not (crop.keeps and keeps_more)]
        crops = [to_stored(crop, world @ copy.matrix) if in_world else crop for crop, in_world in self._crops]
        look = replace(self._look, levels=levels, crops=[crop for crop in crops if crop not in resting], bend=copy.bend)
        return only(look, regions.spared_by(resting)) if resting else look

    def in_parts(self, look: Look, *, highlighted: bool) -> list[Look]:
        """Split a look into one for each recoloured part, and for any selection that is to be highlighted."""
        return split(look, self._recolours + (self._selection if highlighted else []))


def _colour(settings: Any) -> tuple[Row, Row, Row]:
    return grade(settings.exposure, tuple(settings.tint), settings.saturation)


def _crop(setting: Any, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> tuple[Crop, bool]:
    """Return a crop, and whether it is still in the world's coordinates.

    A child of the scan cuts all its copies alike, where they rest. Any other crop cuts whatever passes through it.
    """
    empty = setting.object.evaluated_get(depsgraph)
    matrix, parent = np.array(empty.matrix_world), empty.parent
    matrix[:, :3] *= empty.empty_display_size
    crop = Crop.placed("sphere" if empty.empty_display_type == "SPHERE" else "box", matrix, setting.mode == "KEEP")
    if not scans.is_same(parent and parent.original.data, mesh):
        return crop, True
    return to_stored(crop, resting_to_world(parent)), False


def resting_to_world(evaluated: bpy.types.Object) -> Doubles:
    """Return the matrix from a scan's stored coordinates to where its first copy rests in the world, unbent."""
    first = copies.copies_in(evaluated)[0]
    bends = first.bend or modifiers.may_bend(evaluated.original)
    inside = copies.rest_matrix(evaluated.original.data) if bends else first.matrix
    return np.asarray(np.array(evaluated.matrix_world) @ inside)


def to_stored(crop: Crop, to_world: Doubles) -> Crop:
    """Take a crop from the world's coordinates to a scan's stored ones."""
    offset = np.reshape(crop.matrix, (3, 4)) - np.outer(to_world[:3, 3], (0, 0, 0, 1))
    return Crop.placed(crop.shape, np.linalg.pinv(to_world[:3, :3]) @ offset, crop.keeps)


def exists(empty: bpy.types.Object | None) -> bool:
    """Say whether a crop's empty is still there.

    A deleted object lives on, in no collection, while a crop points to it. A linked one may be in none anyway.
    """
    return bool(empty and (empty.original.library or empty.original.users_collection))


def cleaning(settings: Any, source: Source) -> Cleaning:
    """Return the cleaning that a scan's settings ask for in this file."""
    erasures = [Erasure(made.region, made.restores, made.fingerprint) for made in erasures_of(settings, source)]
    erasures += [Erasure(made.region) for made in settings.erasures if made.region and made.kind != ERASED]
    largest_size = settings.largest_size if settings.use_largest_size else math.inf
    return Cleaning(settings.least_opacity, largest_size, tuple(erasures))


def erasures_of(settings: Any, source: Source) -> list[Any]:
    """Return the stored strokes and deletions that apply to a file. In a sequence, each file has its own."""
    erasures = [erasure for erasure in settings.erasures if erasure.region and erasure.kind == ERASED]
    if not (erasures and edit_settings.sequence_numbers(settings)):
        return erasures
    # While it does not play, its file may have been given any name.
    number, contents = number_in(source.path), None if settings.use_sequence else fingerprint(source.path)
    return [erasure for erasure in erasures if erasure.number == number or erasure.fingerprint == contents]
