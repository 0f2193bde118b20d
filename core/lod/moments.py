"""One merged splat: its moments, its widening, and the size up to which it may stand for its parts."""

import math

import numpy as np

from ..maths.matrices import largest_eigenvalue
from ..runtime.jit import Array, Record, inline
from ..splats import SH_DC
from .layout import MERGED_DEVIATION

# Fitted on nine scans and checked on eleven more, for the least time at a given error.
_FLAT_GROWTH, _THICK_GROWTH = 2.5, 1.1  # the most that a merged splat's area is widened by
_THICK = 0.15
_HIDING, _HIDING_POWER = 2.5, -0.15  # how much of its weight a thick node's opacity loses, as parts hide each other
_LEAST_CONTRAST = 0.06  # a merge loses shape even where it loses no colour
_INHERITED = 0.4  # of the variance of colour within a part, whose own merge has paid for the rest
_SIZE = 7.4  # scales a size to about the node's radius

# What a parent needs to know of a child. The covariance (xx, xy, xz, yy, yz, zz) is the one before widening.
PART = np.dtype(
    [
        ("weight", "f8"),
        ("mean", "f8", 3),
        ("covariance", "f8", 6),
        ("radius", "f8"),
        ("colour_variance", "f8"),
        ("low", "f4", 3),
        ("high", "f4", 3),
        ("deviation", "f4"),
        ("count", "f4"),
        ("size", "f8"),
    ]
)


@inline
def area(c: Array) -> float:
    """Return the root of the sum of a covariance's principal minors, which goes as the area that its splat shows."""
    minors = c[0] * c[3] - c[1] * c[1] + c[0] * c[5] - c[2] * c[2] + c[3] * c[5] - c[4] * c[4]
    return math.sqrt(max(minors, 1e-80))


@inline
def take_splat(source: tuple[Array, ...], row: int, part: Record, sh: Array) -> None:
    """Set a part's moments and harmonics from a row of the positions, scales, rotations, opacities and harmonics."""
    positions, scales, rotations, opacities, harmonics = source
    q = rotations[row]
    w, x, y, z = np.float64(q[0]), np.float64(q[1]), np.float64(q[2]), np.float64(q[3])
    s = 2 / max(w * w + x * x + y * y + z * z, 1e-80)
    rotation = (
        (1 - s * (y * y + z * z), s * (x * y - w * z), s * (x * z + w * y)),
        (s * (x * y + w * z), 1 - s * (x * x + z * z), s * (y * z - w * x)),
        (s * (x * z - w * y), s * (y * z + w * x), 1 - s * (x * x + y * y)),
    )
    a, b, c = np.float64(scales[row, 0]) ** 2, np.float64(scales[row, 1]) ** 2, np.float64(scales[row, 2]) ** 2
    entry = 0
    for i in range(3):
        part["mean"][i] = part.low[i] = part.high[i] = positions[row, i]
        for j in range(i, 3):
            u, v = rotation[i], rotation[j]
            part.covariance[entry] = a * u[0] * v[0] + b * u[1] * v[1] + c * u[2] * v[2]
            entry += 1
    part.colour_variance = part["size"] = 0
    part.weight = max(opacities[row, 0] * area(part.covariance), 1e-60)
    part.radius, part.deviation, part["count"] = math.sqrt(a + b + c), min(math.sqrt(max(a, b, c)), 1e8), 1
    coefficients = harmonics[row]
    for k in range(len(sh)):
        sh[k] = coefficients[k]


@inline
def combine(parts: Array, part_sh: Array, node: Record, sh: Array) -> None:
    """Make `node` the Gaussian with the weighted mean and second moments of the parts."""
    node.weight = node.radius = node.colour_variance = node.deviation = node["count"] = node["size"] = 0
    node["mean"][:], node.covariance[:], node.low[:], node.high[:], sh[:] = 0, 0, np.inf, -np.inf, 0
    for part in parts:
        node.weight += part.weight
        node["count"] += part["count"]
        node.deviation, node["size"] = max(node.deviation, part.deviation), max(node["size"], part["size"])
        for i in range(3):
            node["mean"][i] += part.weight * part["mean"][i]
            node.low[i], node.high[i] = min(node.low[i], part.low[i]), max(node.high[i], part.high[i])
    for i in range(3):
        node["mean"][i] /= node.weight
    for p, part in enumerate(parts):
        share, here, mean = part.weight / node.weight, part["mean"], node["mean"]
        x, y, z = here[0] - mean[0], here[1] - mean[1], here[2] - mean[2]
        for entry, spread in enumerate((x * x, x * y, x * z, y * y, y * z, z * z)):
            node.covariance[entry] += share * (part.covariance[entry] + spread)
        node.radius = max(node.radius, math.sqrt(x * x + y * y + z * z) + part.radius)
        for k in range(len(sh)):
            sh[k] += np.float32(share) * part_sh[p, k]
    for p, part in enumerate(parts):
        apart = (part_sh[p, 0] - sh[0]) ** 2 + (part_sh[p, 1] - sh[1]) ** 2 + (part_sh[p, 2] - sh[2]) ** 2
        node.colour_variance += part.weight / node.weight * (_INHERITED * part.colour_variance + apart * (SH_DC**2 / 3))


@inline
def growth_and_opacity(node: Record, coverage: float) -> tuple[float, float]:
    """Return by how much the covariance grows, and the opacity that then holds the parts' weight.

    `coverage` is that weight over the node's area. A flat wall would show a grid of seams if its nodes did not grow.
    A thick node's neighbours overlap it from most directions, so it grows less.
    """
    xx, xy, xz, yy, yz, zz = node.covariance
    trace = max(xx + yy + zz, 1e-80)
    volume = xx * (yy * zz - yz * yz) - xy * (xy * zz - yz * xz) + xz * (xy * yz - yy * xz)
    thickness = math.sqrt(max(volume, 0.0) / trace) / area(node.covariance)  # 0 for a disc, a third for a ball
    flatness = max(1 - thickness / _THICK, 0.0)
    growth = max(1.0, min(coverage, max(_THICK_GROWTH, _FLAT_GROWTH * flatness), node.radius**2 / trace))
    opacity = coverage / growth
    return growth, opacity * (1 + _HIDING * opacity * (1 - flatness)) ** _HIDING_POWER


@inline
def size(node: Record, sh: Array, coverage: float, growth: float, parts: int) -> float:
    """Return a length that goes as the node's width, scaled by how much the merge shows for each splat that it saves.

    It is no less than any part's, so that a merge that loses little does not keep that part from being opened.
    """
    brightness = max(0.5 + SH_DC * (sh[0] + sh[1] + sh[2]) / 3, 0.0)
    width = math.sqrt(area(node.covariance))
    shown = math.sqrt(brightness + 0.2) * min(coverage, 1.0) / max(parts - 1, 0.5)
    loss = (node.colour_variance + _LEAST_CONTRAST**2) ** 0.8 * shown
    deviation = math.sqrt(growth * largest_eigenvalue(node.covariance))
    size = max(_SIZE * math.sqrt(math.sqrt(node.radius * width**3 * loss)), deviation / MERGED_DEVIATION, node["size"])
    return float(min(size, 1e15))
