"""Render a shot as the mean of sharp frames, each from one moment and one point of the lens.

This is the accumulation buffer of Haeberli and Akeley (SIGGRAPH 1990), with deep layers in place of plain colours.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..camera import Camera
from ..options import Options
from ..raster.cpu.deep_layers import ALPHA
from ..raster.frame import render
from ..raster.placement import Placement
from ..splats import Floats
from .deep_image import BEFORE_HOLDOUTS, FIRST_MASK, HELD_OUT_ALPHA, HOLDOUT_COVERAGE, DeepImage
from .film import Film
from .holdouts import rasterise
from .sample_count import samples_needed
from .shot import Moment, Shot


def accumulate(
    placements: Sequence[Placement],
    shot: Shot,
    options: Options = Options(exact=True),  # noqa: B008 (it is frozen)
    report: Callable[[int, int], object] = lambda done, total: None,
) -> DeepImage:
    """Render a shot. Its matrices replace the placements' own. `report` follows the frames of a blur."""
    samples = shot.sample(samples_needed(placements, shot))
    if len(samples) == 1:
        return _render_moment(placements, samples[0][0], shot, options)
    film = Film(shot.size, len(shot.masks), options.threads)
    for done, (moment, weights) in enumerate(samples):
        report(done, len(samples))
        film.add(_render_moment(placements, moment, shot, options), weights[:, None])
    return film.mean()


def _render_moment(placements: Sequence[Placement], moment: Moment, shot: Shot, options: Options) -> DeepImage:
    """Render one sharp picture, in the moment's projection."""
    moved = [replace(placement, matrix=matrix) for placement, matrix in zip(placements, moment.matrices, strict=False)]
    if isinstance(moment.camera, Camera):
        return _render_view(moved, moment, moment.camera, shot, options)
    film = Film(shot.size, len(shot.masks), options.threads)
    for face in moment.camera.faces():
        film.add_face(_render_view(moved, moment, face.camera, shot, options), face)
    return film.mean()


def _render_view(scene: list[Placement], moment: Moment, camera: Camera, shot: Shot, options: Options) -> DeepImage:
    """Render the scans through one camera, and cut out the holdout meshes as they lie at that moment."""
    whole = _draw(scene, camera, shot, options, None)
    if not shot.holdouts:
        return whole
    coverage, depth = rasterise(shot.holdouts, moment.matrices[len(scene) :], camera)
    in_front = _draw(scene, camera, shot, options, depth)
    in_front.mattes[..., HOLDOUT_COVERAGE] = 1
    in_front.mattes[..., BEFORE_HOLDOUTS] = in_front.layers[..., ALPHA].sum(axis=0)
    film = Film(camera.size, len(shot.masks), options.threads)
    film.add(whole, 1 - coverage)
    film.add(in_front, coverage)
    return film.mean()


def _draw(scene: list[Placement], camera: Camera, shot: Shot, options: Options, limit: Floats | None) -> DeepImage:
    """Draw the scans in front of the depths `limit`: one frame for the layers, and one for every three mattes."""
    shown = [painted(placement) if i in shot.held_out else placement for i, placement in enumerate(scene)]
    layers = render(shown, camera, replace(options, layers=True), limit=limit).layers
    assert layers is not None
    mattes = np.zeros((*camera.size[::-1], FIRST_MASK + len(shot.masks)), np.float32)
    wanted = [(matte, members) for matte, members in enumerate((shot.held_out, *shot.masks), HELD_OUT_ALPHA) if members]
    for first in range(0, len(wanted), 3):  # one in each of red, green and blue
        numbers, groups = zip(*wanted[first : first + 3], strict=True)
        flat = [painted(placement, *(i in group for group in groups)) for i, placement in enumerate(scene)]
        mattes[..., numbers] = render(flat, camera, options, limit=limit).rgba[..., : len(numbers)]
    return DeepImage(layers, mattes)


def painted(placement: Placement, red: float = 0, green: float = 0, blue: float = 0) -> Placement:
    """Return the placement with every splat in one flat colour, which is black by default."""
    colour = (0, 0, 0, float(red)), (0, 0, 0, float(green)), (0, 0, 0, float(blue))
    return replace(placement, look=replace(placement.look, colour=colour))
