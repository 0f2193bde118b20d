"""Render a shot as the mean of sharp frames, each from one moment and one point of the lens.

This is the accumulation buffer of Haeberli and Akeley (SIGGRAPH 1990), with deep layers in place of plain colours.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import cast

import numpy as np

from ..camera import Camera
from ..look import Look
from ..options import Options
from ..raster.cpu.deep_layers import ALPHA, DEPTH
from ..raster.cpu.workspace import LAYER_PLANES
from ..raster.frame import render
from ..raster.placement import Placement
from ..splats import Floats
from .deep_image import BEFORE_HOLDOUTS, FIRST_MASK, HELD_OUT_ALPHA, HOLDOUT_COVERAGE, DeepImage
from .film import Film
from .holdouts import rasterise
from .samples import Exposure, exposures_of
from .shot import Moment, Shot
from .warp import BLOCK, mean_of_warps, nearest_depths


def accumulate(
    placements: Sequence[Placement],
    shot: Shot,
    options: Options = Options(exact=True, layers=True),  # noqa: B008 (it is frozen)
    report: Callable[[int, int], object] = lambda done, total: None,
) -> DeepImage:
    """Render a shot, with layers if the options ask for them. Its matrices replace the placements' own.

    `report` follows the frames of a blur.
    """
    exposures = exposures_of(placements, shot)
    if len(exposures) == 1:
        return _render_moment(placements, exposures[0].moment, shot, options)
    film = Film(shot.size, len(shot.masks), options)
    for done, exposure in enumerate(exposures):
        report(done, len(exposures))
        if exposure.warps is None:
            deep = _render_moment(placements, exposure.moment, shot, options)
        else:
            deep = _render_warped(placements, exposure, shot, options)
        film.add(deep, exposure.weights[:, None])
    return film.mean()


def _render_warped(placements: Sequence[Placement], exposure: Exposure, shot: Shot, options: Options) -> DeepImage:
    """Render a frame, and return the mean of its warps. Its layers stay where they are, and give the depths."""
    camera, scene = cast(Camera, exposure.moment.camera), _at(exposure.moment, placements)
    # Every splat, in half precision where there is any. The mean of many frames hides its rounding.
    scene = [replace(placement, look=replace(placement.look, levels=Look.levels)) for placement in scene]
    deep, depth = _draw(scene, camera, shot, replace(options, exact=False, pixels=0, budget=None, depth=True), None)
    assert depth is not None
    assert exposure.warps is not None
    depths = nearest_depths(depth, exposure.reach)
    warped = partial(
        mean_of_warps,
        depths=depths,
        warps=exposure.warps,
        orthographic=camera.orthographic,
        threads=options.threads,
    )
    rgba = warped(deep.rgba)
    if options.layers:
        y, x = np.nonzero((rgba[..., ALPHA] > 0) & (deep.rgba[..., ALPHA] == 0))
        deep.layers[0, y, x, :4], deep.layers[0, y, x, DEPTH] = rgba[y, x], depths[y // BLOCK, x // BLOCK]
    return DeepImage(rgba, warped(deep.mattes) if shot.masks or shot.held_out else deep.mattes, deep.layers)


def _at(moment: Moment, placements: Sequence[Placement]) -> list[Placement]:
    return [replace(placement, matrix=matrix) for placement, matrix in zip(placements, moment.matrices, strict=False)]


def _render_moment(placements: Sequence[Placement], moment: Moment, shot: Shot, options: Options) -> DeepImage:
    """Render one sharp picture, in the moment's projection."""
    moved = _at(moment, placements)
    if isinstance(moment.camera, Camera):
        return _render_view(moved, moment, moment.camera, shot, options)
    film = Film(shot.size, len(shot.masks), options)
    for face in moment.camera.faces():
        film.add_face(_render_view(moved, moment, face.camera, shot, options), face)
    return film.mean()


def _render_view(scene: list[Placement], moment: Moment, camera: Camera, shot: Shot, options: Options) -> DeepImage:
    """Render the scans through one camera, and cut out the holdout meshes as they lie at that moment."""
    whole, _ = _draw(scene, camera, shot, options, None)
    if not shot.holdouts:
        return whole
    coverage, depth = rasterise(shot.holdouts, moment.matrices[len(scene) :], camera)
    in_front, _ = _draw(scene, camera, shot, options, depth)
    in_front.mattes[..., HOLDOUT_COVERAGE] = 1
    in_front.mattes[..., BEFORE_HOLDOUTS] = in_front.rgba[..., ALPHA]
    film = Film(camera.size, len(shot.masks), options)
    film.add(whole, 1 - coverage)
    film.add(in_front, coverage)
    return film.mean()


def _draw(
    scene: list[Placement], camera: Camera, shot: Shot, options: Options, limit: Floats | None
) -> tuple[DeepImage, Floats | None]:
    """Draw the scans in front of the depths `limit`: a frame for the picture, and one for every three mattes.

    Also return `Frame.depth`.
    """
    shown = [painted(placement) if i in shot.held_out else placement for i, placement in enumerate(scene)]
    frame, plain = render(shown, camera, options, limit=limit), replace(options, depth=False, layers=False)
    mattes = np.zeros((*camera.size[::-1], FIRST_MASK + len(shot.masks)), np.float32)
    wanted = [(matte, members) for matte, members in enumerate((shot.held_out, *shot.masks), HELD_OUT_ALPHA) if members]
    for first in range(0, len(wanted), 3):  # one in each of red, green and blue
        numbers, groups = zip(*wanted[first : first + 3], strict=True)
        flat = [painted(placement, *(i in group for group in groups)) for i, placement in enumerate(scene)]
        mattes[..., numbers] = render(flat, camera, plain, limit=limit).rgba[..., : len(numbers)]
    layers = np.empty((0, *mattes.shape[:2], LAYER_PLANES), np.float32) if frame.layers is None else frame.layers
    return DeepImage(frame.rgba, mattes, layers), frame.depth


def painted(placement: Placement, red: float = 0, green: float = 0, blue: float = 0) -> Placement:
    """Return the placement with every splat in one flat colour, which is black by default."""
    colour = (0, 0, 0, float(red)), (0, 0, 0, float(green)), (0, 0, 0, float(blue))
    return replace(placement, look=replace(placement.look, colour=colour))
