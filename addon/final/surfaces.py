"""Which surfaces each pixel shows. Blender's colour is antialiased, but its depth is one sample of the pixel."""

from dataclasses import dataclass
from functools import reduce

from .nodes import Value
from .recipe import Recipe

REACH = 3  # pixels within which a surface is looked for
LEAST_STEP = 0.005  # a smaller jump, as a part of the depth, is not an outline
LEAST_CONTRAST = 0.2  # between colours much closer than this, an outline's place is guessed from depth alone


@dataclass(frozen=True)
class Surfaces:
    """A pixel on the outline of one mesh against another shows both, and a scan may lie between them."""

    near: Value  # depth
    far: Value
    far_share: Value  # of the pixel; 0 away from outlines
    near_colour: Value  # what the pixel would be without the far surface
    found: Value  # 0 where no surface close by wrote a depth


def find(colour: Value, cover: Value, depth: Value, objects: Value, empty: Value, recipe: Recipe) -> Surfaces:
    """`cover` is the meshes' alpha, and `objects` the first Cryptomatte pass. A depth from `empty` on is no surface."""
    nearest, furthest, wide = depth.least_within(1), depth.most_within(1), depth.least_within(REACH)
    solid = cover.above(0.999)
    # On a slope a pixel's depth lies midway between its neighbours'. On an outline it lies at one end.
    twice, ends = depth * 2, nearest + furthest
    plain = twice.close_to(ends, (furthest - nearest).plus(twice, LEAST_STEP) * 0.5)
    near_side = twice.below(wide + depth.most_within(REACH))
    plain_near, opaque = plain * near_side, colour.with_alpha(1.0)
    near_colour, near_weight = _around(opaque, plain_near)
    far_colour, far_weight = _around(opaque, plain - plain_near)
    split = (solid - plain).at_most(near_weight.at_most(far_weight)).above(1e-3)

    # The pixel's colour tells how it is shared between the colours on either side.
    contrast = near_colour - far_colour
    doubt = near_colour.dot(far_colour) * LEAST_CONTRAST + 1e-6
    guess = (1 - near_side).softened(1).channels()[0]
    share = (near_colour - colour).dot(contrast).plus(guess, doubt) / (contrast.dot(contrast) + doubt)
    if not recipe.workbench:  # between two objects Cryptomatte knows the larger share, though not whose it is
        most = objects.channels()[1]
        share = share.towards(most.towards(1 - most, share.below(0.5)), most.close_to(0.5, 0.499))
    far_share = share.clamped() * split

    own = solid - split  # where the pixel's depth is that of its nearest surface
    levels = [nearest, wide, *map(depth.least_within, recipe.blur)]
    found = [level.below(empty) for level in levels]
    if not recipe.catches_shadows:  # a catcher has a depth, but nothing to show
        own = own.at_least(twice.below(ends))
    elif recipe.blur:
        levels[0] = wide
    # Elsewhere the closest depth is the greatest found. Volumes and blended materials write none, and so go in front.
    near = reduce(Value.at_least, map(Value.__mul__, levels, found), depth * depth.below(empty) * own)
    return Surfaces(near, furthest, far_share, colour.plus(contrast, far_share), found[1])


def _around(colour: Value, wanted: Value) -> tuple[Value, Value]:
    """The mean colour of the wanted pixels close by, and their weight."""
    spread = colour.masked(wanted).softened(REACH - 1)
    weight = spread.channels()[3]
    return spread / weight, weight
