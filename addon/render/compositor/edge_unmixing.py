"""Find which surfaces each pixel shows. Blender's colour is antialiased, but its depth is one sample of the pixel."""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

from ..merge_settings import MergeSettings
from ..nodes import Value

REACH = 3  # pixels within which a surface is looked for
WHOLE, FEW = 0.999, 0.001  # of a pixel, or of those round it
LEAST_STEP = 0.005  # a smaller jump, as a part of the depth, is not an outline
LEAST_CONTRAST = 0.2  # between colours much closer than this, an outline's place is guessed from depth alone


@dataclass(frozen=True)
class UnmixedPixel:
    """The near and far surfaces of each pixel.

    A pixel on the outline of one mesh against another shows both, and a scan may lie between them.
    """

    near: Value  # depth
    far: Value
    far_share: Value  # of the pixel; 0 away from outlines
    near_colour: Value  # what the pixel would be without the far surface
    found: Value  # 0 where no surface close by wrote a depth


class MeshPasses(NamedTuple):
    """The passes of Blender's own render that unmixing reads."""

    colour: Value
    coverage: Value  # the meshes' alpha
    depth: Value
    largest: Value  # by Cryptomatte, the part of the pixel that the object with most of it has
    empty: Value  # a depth from this on is no surface


def unmix(passes: MeshPasses, settings: MergeSettings) -> UnmixedPixel:
    """Split each pixel into its near and far surfaces, in the way that suits the engine's depth pass."""
    scattered = settings.blur and settings.in_cycles
    return _unmix_scattered(passes, settings) if scattered else _unmix_centred(passes, settings)


def _unmix_centred(passes: MeshPasses, settings: MergeSettings) -> UnmixedPixel:
    """Unmix where each depth is that at its pixel's centre."""
    colour, coverage, depth, largest, empty = passes
    nearest, furthest, wide = depth.eroded(1), depth.dilated(1), depth.eroded(REACH)
    solid = coverage.above(WHOLE)
    # On a slope a pixel's depth lies midway between its neighbours'. On an outline it lies at one end.
    twice, ends = depth * 2, nearest + furthest
    plain = twice.close_to(ends, (furthest - nearest).plus(twice, LEAST_STEP) * 0.5)
    near_side = twice.below(wide + depth.dilated(REACH))
    plain_near, opaque = plain * near_side, colour.with_alpha(1.0)
    near_colour, near_weight = _mean_near(opaque, plain_near)
    far_colour, far_weight = _mean_near(opaque, plain - plain_near)
    split = (solid - plain).at_most(near_weight.at_most(far_weight)).above(FEW)
    contrast = near_colour - far_colour
    share = _far_share(colour, near_colour, far_colour, contrast, (1 - near_side).blurred(1))
    far_share = (share if settings.workbench else _refined(share, largest)).clamped() * split

    trusted = solid - split  # where the pixel's depth is that of its nearest surface
    if not settings.catches_shadows:  # a catcher has a depth, but nothing to show
        trusted = trusted.at_least(twice.below(ends))
    near = _closest([nearest, wide, *map(depth.eroded, settings.blur)], empty)
    near = near.at_least(depth * depth.below(empty) * trusted)
    return UnmixedPixel(near, furthest, far_share, colour.plus(contrast, far_share), wide.below(empty))


def _unmix_scattered(passes: MeshPasses, settings: MergeSettings) -> UnmixedPixel:
    """Unmix where each depth is from one random moment and point of the lens, so it takes several to tell anything."""
    colour, coverage, depth, largest, empty = passes
    wide, furthest, reach = depth.eroded(REACH), depth.dilated(REACH), settings.blur[1]
    solid, single, twice = coverage.above(WHOLE), (coverage - largest).below(1 - WHOLE), depth * 2
    plain, opaque = solid * single, colour.with_alpha(1.0)
    plain_near = plain * twice.below(depth.eroded(reach) + depth.dilated(reach))
    near_colour, far_colour = (_inpainted(opaque, side, settings.blur[1:]) for side in (plain_near, plain - plain_near))
    near_side, split = twice.below(wide + furthest), solid - plain
    far_share = _refined((1 - near_side).blurred(REACH).channels()[0], largest).clamped() * split

    alone, met, depths = plain if settings.catches_shadows else single, depth.below(empty), depth.with_alpha(1.0)
    cases = (alone, alone), (near_side, split)
    means = (_mean_near(depths, wanted * met)[0].channels()[0] * where for wanted, where in cases)
    near = reduce(Value.at_least, means, _closest([wide, *map(depth.eroded, settings.blur)], empty))
    return UnmixedPixel(near, furthest, far_share, colour.plus(near_colour - far_colour, far_share), wide.below(empty))


def _far_share(colour: Value, near: Value, far: Value, contrast: Value, guess: Value) -> Value:
    """Estimate the far surface's share of a pixel, from where its colour lies between those on either side."""
    doubt = near.dot(far) * LEAST_CONTRAST + 1e-6
    return (near - colour).dot(contrast).plus(guess.channels()[0], doubt) / (contrast.dot(contrast) + doubt)


def _refined(share: Value, largest: Value) -> Value:
    """Make a share exact between two objects, where Cryptomatte knows the larger one, though not whose it is."""
    return share.mixed(largest.mixed(1 - largest, share.below(0.5)), largest.close_to(0.5, WHOLE - 0.5))


def _closest(least_depths: list[Value], empty: Value) -> Value:
    """Return the depth from the first of ever wider searches that met a surface.

    Volumes and blended materials are none, and go in front.
    """
    return reduce(Value.at_least, (depth * depth.below(empty) for depth in least_depths))


def _mean_near(colour: Value, wanted: Value, pixels: int = REACH - 1) -> tuple[Value, Value]:
    """Return the mean colour of the wanted pixels close by, and their weight."""
    spread = colour.masked(wanted).blurred(pixels)
    weight = spread.channels()[3]
    return spread / weight, weight


def _inpainted(colour: Value, wanted: Value, reaches: tuple[int, ...]) -> Value:
    """Return the colour of the closest wanted pixels, or the pixel's own if there are none in reach."""
    result = colour
    for reach in (*reaches[::-1], REACH - 1):
        mean, weight = _mean_near(colour, wanted, reach)
        result = result.mixed(mean, weight / (weight + 10 * FEW))
    return result
