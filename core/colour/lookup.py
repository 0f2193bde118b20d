"""Look colours up in a colour table."""

import numpy as np

from ..runtime import simd
from ..runtime.jit import Array, inline, kernel
from ..runtime.simd import LANES, Lanes, Lanes3, clamp, gather, look_up, maximum, minimum, scatter, store, where
from ..runtime.threads import in_chunks
from ..splats import Floats
from .table import ColourTable

_CHUNK = 1 << 16  # colours


def to_light(table: ColourTable, colours: Floats) -> Floats:
    """Return the light of (..., 3) colours."""
    light = np.zeros((*np.shape(colours)[:-1], 4), np.float32)
    light[..., :3] = colours
    _look_up_all(table.lattice, table.greys, light.reshape(-1, 4), False, 1)
    return np.ascontiguousarray(light[..., :3])


def encode(table: ColourTable, rgba: Floats, threads: int | None) -> None:
    """Take contiguous, premultiplied colours to the table's encoding. Over black they then show as captured."""
    _look_up_all(table.lattice, table.encoding.encode(table.greys.astype(float)), rgba.reshape(-1, 4), True, threads)


def multiply_light(table: ColourTable, rgba: Floats, gain: Floats, threads: int | None) -> None:
    """Make the light of contiguous, premultiplied (H, W, 4) colours `gain` times as much, by the table's greys."""
    levels, curve = np.linspace(0, 1, len(table.greys)), np.sqrt(table.greys / table.greys[-1], dtype=float)
    curve, inverse = np.array([curve, np.interp(levels, curve, levels)], np.float32)
    pixels, gains = rgba.reshape(-1, 4), np.ascontiguousarray(gain, np.float32).reshape(-1, 3)

    def multiply_chunk(start: int, stop: int) -> None:
        _multiply(curve, inverse, pixels[start:stop], gains[start:stop], np.empty(LANES, np.int32))

    in_chunks(multiply_chunk, len(pixels), _CHUNK, threads)


def _look_up_all(lattice: Floats, curve: Floats, rgba: Floats, skips_clear: bool, threads: int | None) -> None:
    corners, curve = np.pad(lattice.reshape(-1, 3), ((0, 0), (0, 1))).astype(np.float32), curve.astype(np.float32)

    def look_up_chunk(start: int, stop: int) -> None:
        _look_up(corners, len(lattice), curve, rgba[start:stop], skips_clear, np.empty((2, LANES), np.int32))

    in_chunks(look_up_chunk, len(rgba), _CHUNK, threads)


@kernel
def _look_up(corners: Array, side: int, curve: Array, rgba: Array, skips_clear: bool, rows: Array) -> None:
    """Interpolate each colour in a lattice of this side, and each channel of that in a curve. `rows` is scratch."""
    for at in range(0, len(rgba), LANES):
        store(rows[0], 0, minimum(simd.lane_numbers() + at, len(rgba) - 1))
        red, green, blue, alpha = gather(rgba, rows[0], 0, 0)
        shows = alpha > (0.0 if skips_clear else -1.0)
        if simd.lane_bits(shows):
            red, green, blue = _in_lattice(corners, side, (red, green, blue), rows[1])
            red, green, blue = _in_curve(curve, red), _in_curve(curve, green), _in_curve(curve, blue)
            scatter(
                rgba, rows[0], 0, 0, (where(shows, red, 0.0), where(shows, green, 0.0), where(shows, blue, 0.0), alpha)
            )


@inline
def _in_lattice(corners: Array, side: int, colour: Lanes3, rows: Array) -> Lanes3:
    """Interpolate among the corners of a tetrahedron and not of the cube, so that a grey depends only on greys."""
    (r, red), (g, green), (b, blue) = _steps(side, colour[0]), _steps(side, colour[1]), _steps(side, colour[2])
    most, least = maximum(red, maximum(green, blue)), minimum(red, minimum(green, blue))
    middle = maximum(minimum(red, green), minimum(maximum(red, green), blue))
    first, plane = (r * side + g) * side + b, side * side
    second = first + where(red >= most, plane, 0) + where(green >= most, side, 0) + where(blue >= most, 1, 0)
    third = first + where(red > least, plane, 0) + where(green > least, side, 0) + where(blue > least, 1, 0)
    total = simd.spread(0.0), simd.spread(0.0), simd.spread(0.0)
    for corner, weight in (
        (first, 1.0 - most),
        (second, most - middle),
        (third, middle - least),
        (first + (plane + side + 1), least),
    ):
        store(rows, 0, corner)
        found = gather(corners, rows, 0, 0)
        total = total[0] + found[0] * weight, total[1] + found[1] * weight, total[2] + found[2] * weight
    return total


@inline
def _in_curve(curve: Array, levels: Lanes) -> Lanes:
    step, part = _steps(len(curve), levels)
    below = look_up(curve, step)
    return below + part * (look_up(curve, step + 1) - below)


@inline
def _steps(count: int, levels: Lanes) -> tuple[Lanes, Lanes]:
    """Return the step below each level in a table of so many, and how far it is to the next."""
    place = clamp(levels, 0.0, 1.0) * (count - 1)
    step = clamp(simd.rounded(place - 0.5), 0, count - 2)
    return step, place - step


@kernel
def _multiply(curve: Array, inverse: Array, rgba: Array, gain: Array, rows: Array) -> None:
    """`curve` leads from a level to the root of its light, both from 0 to 1."""
    for at in range(0, len(rgba), LANES):
        store(rows, 0, minimum(simd.lane_numbers() + at, len(rgba) - 1))
        red, green, blue, alpha = gather(rgba, rows, 0, 0)
        first = 3 * simd.load(rows, 0)
        red = _multiplied(curve, inverse, red, alpha, look_up(gain, first))
        green = _multiplied(curve, inverse, green, alpha, look_up(gain, first + 1))
        scatter(
            rgba, rows, 0, 0, (red, green, _multiplied(curve, inverse, blue, alpha, look_up(gain, first + 2)), alpha)
        )


@inline
def _multiplied(curve: Array, inverse: Array, levels: Lanes, alpha: Lanes, gain: Lanes) -> Lanes:
    root = _in_curve(curve, levels / maximum(alpha, 1e-30)) * simd.sqrt(gain)
    return where(simd.absolute(gain - 1.0) > 0.0, alpha * _in_curve(inverse, root), levels)
