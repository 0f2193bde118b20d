"""Render a shot as the mean of sharp frames, each from one moment and one point of the lens.

This is the accumulation buffer of Haeberli and Akeley (SIGGRAPH 1990), with deep layers in place of plain colours.
Where it can, one frame stands for a group of samples, and is warped to each.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from ..camera import Camera
from ..options import Options
from ..raster.cpu.deep_layers import ALPHA, DEPTH
from ..raster.cpu.workspace import LAYER_PLANES
from ..raster.frame import render
from ..raster.placement import Placement
from ..splats import Floats
from .deep_image import BEFORE_HOLDOUTS, FIRST_MASK, HELD_OUT_ALPHA, HOLDOUT_COVERAGE, DeepImage
from .film import Film
from .holdouts import rasterise
from .samples import Group, groups_of
from .shot import Moment, Shot
from .warp import BLOCK, Warps

_MOST_UNCOVERED = 0.04  # of a picture. Warps that guess more, as in near foliage, are over a level and a half off


def accumulate(
    placements: Sequence[Placement],
    shot: Shot,
    options: Options = Options(exact=True, layers=True),  # noqa: B008 (it is frozen)
    report: Callable[[int, int], object] = lambda done, total: None,
) -> DeepImage:
    """Render a shot, with layers if the options ask for them. Its matrices replace the placements' own.

    `report` follows the samples of a blur.
    """
    groups = groups_of(placements, shot)
    if len(groups) == 1:
        return _render_moment(placements, groups[0].moments[0], shot, options)
    film, counts = Film(shot.size, len(shot.masks), options), [len(group.moments) for group in groups]
    options = replace(options, half_precision=not options.layers)  # the mean of many frames hides its rounding
    for number, group in enumerate(groups):
        report(before := sum(counts[:number]), sum(counts))
        for done in range(_add_warped(film, placements, group, shot, options), len(group.moments)):
            report(before + done, sum(counts))
            film.add(_render_moment(placements, group.moments[done], shot, options), group.weights[:, None])
    return film.mean()


def _add_warped(film: Film, placements: Sequence[Placement], group: Group, shot: Shot, options: Options) -> int:
    """Draw a group's first sample, and add it for all of them if warps can stand for the rest. Returns for how many."""
    if len(group.moments) == 1:
        return 0
    camera, scene = cast(Camera, group.moments[0].camera), group.moments[0].placed(placements)
    deep, depth = _draw(scene, camera, shot, replace(options, depth=True), None)
    warps = Warps.of(group.warps, camera.orthographic, cast(Floats, depth))
    if warps.uncovered > _MOST_UNCOVERED:
        film.add(deep, group.weights[:, None])
        return 1
    rgba = warps.mean(deep.rgba, options.threads)
    mattes = warps.mean(deep.mattes, options.threads) if shot.masks or shot.held_out else deep.mattes
    if options.layers:  # they stay where they are, but what has spread beyond them needs a depth too
        y, x = np.nonzero((rgba[..., ALPHA] > 0) & (deep.rgba[..., ALPHA] == 0))
        deep.layers[0, y, x, :4], deep.layers[0, y, x, DEPTH] = rgba[y, x], warps.nearest[y // BLOCK, x // BLOCK]
    film.add(DeepImage(rgba, mattes, deep.layers), len(group.moments) * group.weights[:, None])
    return len(group.moments)


def _render_moment(placements: Sequence[Placement], moment: Moment, shot: Shot, options: Options) -> DeepImage:
    """Render one sharp picture, in the moment's projection."""
    moved = moment.placed(placements)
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
