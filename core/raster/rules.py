"""The three rules that turn a splat into pixels, as numbers in a VIEW."""

import math

from ..lod.layout import MERGED_OPACITY
from ..runtime.jit import Record, inline

_FILTER = 0.3  # px^2 that training adds to every splat
_SWELLING = 0.5  # added to a merged splat's opacity, as dilation swells it only once, where it would swell each part
_MOST_FILTERED = 4.0  # a merged splat's opacity on screen. With more its outline would swell
_PIXEL = 1 / 12  # px^2, the variance of a pixel's square

# Whether opacity makes up for the filter; the cut-off in squared deviations; the least and the most alpha; and, in half
# frames from the middle, where the Jacobian stops following a centre and where a centre is dropped.
_FAINTEST = 2 * math.log(255 * 3)  # where a splat of opacity 3 has faded to one level
RULES = {
    "classic": (0.0, _FAINTEST, 1 / 255, 0.99, 1.3, 1e20),
    "antialiased": (1.0, _FAINTEST, 1 / 255, 0.99, 1.3, 1e20),
    "threejs": (1.0, 4.0, 1e-9, 0.99999, 1.4, 1.4),  # at 1, rounding could leave less than no light
}


@inline
def set_rule(view: Record, camera: Record) -> None:
    """Give a view the filter, the limits of alpha and the bounds on screen that its rule and the camera make."""
    rule = view.rule
    compensated, slopes, centres = rule[0], rule[4], rule[5]
    view.cutoff, view.least_alpha, view.most_alpha = rule[1], rule[2], rule[3]
    # A reduced frame has the full frame's filter, shrunk with it, and then the blur that scaling down would add.
    shrink = 1 / (camera.reduction * camera.reduction)
    view.dilation = _FILTER * shrink * (1 - compensated)
    view.blur = _FILTER * shrink * compensated + _PIXEL * (1 - shrink)
    view.merged_gain = MERGED_OPACITY * (1 + _SWELLING * view.dilation / _FILTER)
    view.most_opacity = _MOST_FILTERED * max(view.opacity, 1)
    view.pixels = camera.pixels / math.sqrt(camera.reduction)  # the sharper filter hides less of a merge
    for axis in range(2):
        half, view.centre[axis] = camera.frame[axis] / 2, camera.centre[axis]
        for end, sign in enumerate((-1, 1)):
            view.slopes[axis, end] = half * (1 + sign * slopes) - camera.centre[axis]
            view.centres[axis, end] = half * (1 + sign * centres) - camera.centre[axis]
