"""Which surfaces each pixel shows. Blender's colour is antialiased, but its depth is one sample of the pixel."""

from dataclasses import dataclass

from .nodes import Value

REACH = 3  # pixels within which a surface is looked for
LEAST_STEP = 0.005  # a smaller jump, as a part of the depth, is not an outline
LEAST_CONTRAST = 0.02  # between colours much closer than this, an outline's place is guessed from depth alone


@dataclass(frozen=True)
class Surfaces:
    """A pixel on the outline of one mesh against another shows both, and a scan may lie between them."""

    near: Value  # depth
    far: Value
    far_share: Value  # of the pixel; 0 away from outlines
    near_light: Value  # the near surface's part of the pixel's colour
    blended: Value  # 1 where no surface wrote a depth


def find(colour: Value, cover: Value, depth: Value, empty: Value) -> Surfaces:
    """`cover` is the meshes' alpha. A depth from `empty` on means that nothing was met."""
    nearest, furthest, wide = depth.least_within(1), depth.most_within(1), depth.least_within(REACH)
    solid = (1 - cover.below(0.999)) * depth.below(empty)
    # On a slope a pixel's depth lies midway between its neighbours'. On an outline it lies at one end.
    outline = ((furthest - nearest) * 0.5 + depth * LEAST_STEP).below(abs(nearest + furthest - depth * 2))
    near_side = (depth * 2).below(wide + depth.most_within(REACH))
    plain = 1 - outline
    near_colour, near_found = _around(colour, plain * near_side)
    far_colour, far_found = _around(colour, plain * (1 - near_side))
    split = outline * solid * near_found * far_found

    # The pixel's colour tells how it is shared between the colours on either side.
    contrast, excess = near_colour - far_colour, colour - far_colour
    doubt = near_colour.dot(far_colour) * LEAST_CONTRAST + 1e-6
    share = ((excess.dot(contrast) + doubt * near_side.softened()) / (contrast.dot(contrast) + doubt)).clamped()
    far_share = split * (1 - share)
    near_light = (colour + contrast * far_share) * (1 - far_share)

    # Volumes and blended materials write no depth. They are taken to be in front, where they can be seen.
    blended = 1 - wide.below(empty)
    around = nearest.below(empty).choose(nearest, wide * (1 - blended))
    return Surfaces((solid - split).choose(depth, around), furthest, far_share, near_light, blended)


def _around(colour: Value, wanted: Value) -> tuple[Value, Value]:
    """The mean colour of the wanted pixels close by, and whether there are any."""
    spread = (colour * wanted).with_alpha(wanted).softened().softened()
    weight = spread.channels()[3]
    return spread / weight, 1 - weight.below(1e-3)
