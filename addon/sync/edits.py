"""A scan's edits at the evaluated frame, as the plain values that the renderer takes."""

import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from splatlod import Look
from splatlod.edit.cleaning import fingerprint
from splatlod.edit.grade import grade
from splatlod.edit.sequences import number_at, number_in, numbered
from splatlod.look import Cleaning, Crop, Erasure
from splatlod.splats import Doubles
from splatlod.worker import Source

from ..data import edit_settings, packing, sample_points, scan_files, scans


class ScanEdits:
    """A scan's source and edits, read once for all its copies."""

    def __init__(self, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> None:
        settings = edit_settings.of(mesh.evaluated_get(depsgraph))
        self.source = extracted_at(mesh, settings, depsgraph.scene_eval.frame_current)
        self._crops = [_crop(crop, mesh, depsgraph) for crop in settings.crops if crop.enabled and exists(crop.object)]
        colour = grade(settings.exposure, tuple(settings.tint), settings.saturation)
        cleaned = cleaning(settings, self.source)
        self._look = Look(colour=colour, opacity=settings.opacity, degree=settings.degree, cleaning=cleaned)

    def look(self, levels: tuple[int, int], world: Doubles, copy: Doubles) -> Look:
        """Return one copy's look. `copy` leads from stored coordinates to the object's, and `world` from there on."""
        if not self._crops and levels == self._look.levels:
            return self._look
        crops = (to_stored(crop, world @ copy) if in_world else crop for crop, in_world in self._crops)
        return replace(self._look, levels=levels, crops=tuple(crops))


def _crop(setting: Any, mesh: bpy.types.Mesh, depsgraph: bpy.types.Depsgraph) -> tuple[Crop, bool]:
    """Return a crop, and whether it is still in the world's coordinates.

    A child of the scan cuts all its copies alike. Any other crop cuts whatever passes through it.
    """
    empty = setting.object.evaluated_get(depsgraph)
    matrix, parent = np.array(empty.matrix_world), empty.parent
    matrix[:, :3] *= empty.empty_display_size
    crop = Crop.placed("sphere" if empty.empty_display_type == "SPHERE" else "box", matrix, setting.mode == "KEEP")
    above = parent and parent.original.data
    if scans.file_of(above) == scans.file_of(mesh) and scans.identity(above) == scans.identity(mesh):
        return to_stored(crop, np.array(parent.matrix_world) @ sample_points.copies(parent.data)[0].matrix), False
    return crop, True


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
    erasures = (Erasure(made.region, made.restores, made.fingerprint) for made in erasures_of(settings, source))
    largest_size = settings.largest_size if settings.use_largest_size else math.inf
    return Cleaning(settings.least_opacity, largest_size, tuple(erasures))


def erasures_of(settings: Any, source: Source) -> list[Any]:
    """Return the stored erasures that apply to a file. In a sequence, each file has its own."""
    erasures = [erasure for erasure in settings.erasures if erasure.region]
    if not (erasures and edit_settings.sequence_numbers(settings)):
        return erasures
    # While it does not play, its file may have been given any name.
    number, contents = number_in(source.path), None if settings.use_sequence else fingerprint(source.path)
    return [erasure for erasure in erasures if erasure.number == number or erasure.fingerprint == contents]


def source_at(mesh: bpy.types.Mesh, settings: Any, frame: int) -> Source:
    """Return the source that a scan shows at a frame, which differs from frame to frame in a sequence."""
    file = _file_at(mesh, settings, frame)
    return replace(scans.source_of(mesh), path=file if isinstance(file, Path) else scan_files.readable_path(file))


def extracted_at(mesh: bpy.types.Mesh, settings: Any, frame: int) -> Source:
    """Return that source, after writing its file out if it is packed."""
    if not isinstance(file := _file_at(mesh, settings, frame), Path):
        scan_files.extract(file)
    return source_at(mesh, settings, frame)


def _file_at(mesh: bpy.types.Mesh, settings: Any, frame: int) -> bpy.types.Image | Path:
    """Return the data-block of the file that a scan shows at a frame, or its path if it has none."""
    file, numbers = scans.file_of(mesh), edit_settings.sequence_numbers(settings)
    if not (numbers and settings.use_sequence):
        return file
    number = number_at(numbers, frame - settings.start_frame + settings.offset, settings.loop)
    return packing.frames_of(mesh).get(number) or numbered(scan_files.path_of(file), number)


def paths_of(mesh: bpy.types.Mesh) -> list[Path]:
    """Return the scan's file, and those of its sequence."""
    path = scan_files.path_of(scans.file_of(mesh))
    return [path, *(numbered(path, number) for number in edit_settings.sequence_numbers(edit_settings.of(mesh)))]
