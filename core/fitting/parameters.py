"""Splats laid out for fitting: in packets of neighbours, with one vector for each of their parameters."""

import numpy as np

from ..lod.layout import HIGHEST_DEGREE
from ..lod.partition import partition
from ..runtime.jit import Array, inline
from ..runtime.simd import LANES, Lanes3, load, store
from ..splats import Splats, for_kernels

# Where each parameter starts in a packet. Harmonics are in the order of `Splats.sh`.
POSITION, SCALE, ROTATION, OPACITY, HARMONICS = (LANES * plane for plane in (0, 3, 6, 10, 11))
# In a packet of gradients, position and rotation are along and about the splat's own axes, which leaves one spare.
SHOWN = ROTATION + 3 * LANES  # how many pixels the splat fills

_GROUP = 256 // LANES  # packets that are tested against a view together
_BLOCK = 1 << 16  # splats
_REACH = 4.0  # deviations, with room for a splat to move


class Parameters:
    """The packets of some splats. Spare lanes hold splats of no opacity."""

    def __init__(self, splats: Splats) -> None:
        self._splats = splats = splats.with_arrays(*for_kernels(*splats.arrays))
        self._order, _ = partition(splats, np.array([len(splats)], np.uint32), None)
        drawn = splats.limited_to(HIGHEST_DEGREE)
        self.degree = drawn.degree
        rows = np.pad(self._order, (0, -len(splats) % (_GROUP * LANES)), "edge")
        self.packets = np.empty((len(rows) // LANES, HARMONICS + drawn.sh[0].size * LANES), np.float32)
        spheres = []
        for start in range(0, len(rows), _BLOCK):
            block = drawn[rows[start : start + _BLOCK]]
            block.opacities[max(len(splats) - start, 0) :] = 0
            columns = np.column_stack([array.reshape(len(block), -1) for array in block.arrays])
            self._lanes(start, len(block))[:] = columns.reshape(-1, LANES, columns.shape[1])
            spheres.append(_spheres(block))
        self._spheres = np.concatenate(spheres)

    def in_view(self, planes: Array) -> Array:
        """Return the numbers of the packets that may reach the positive side of all these planes (N, 4)."""
        distances = self._spheres[:, :3] @ planes[:, :3].T + planes[:, 3]
        groups = np.flatnonzero((distances > -self._spheres[:, 3:]).all(axis=1))
        return (groups[:, None] * _GROUP + np.arange(_GROUP)).ravel().astype(np.int32)

    def for_each_lane(self) -> Array:
        """Return a zero for each lane of each packet."""
        return np.zeros((len(self.packets), LANES), np.float32)

    def in_order(self, values: Array) -> Array:
        """Return values that go lane by lane, in the order of the splats that were given."""
        ordered = np.empty_like(values[: len(self._order)])
        ordered[self._order] = values[: len(ordered)]
        return ordered

    def splats(self) -> Splats:
        """Return the splats as they now are."""
        lanes = self._lanes(0, len(self.packets) * LANES)
        columns = np.split(lanes, np.array([SCALE, ROTATION, OPACITY, HARMONICS]) // LANES, axis=2)
        positions, scales, rotations, opacities, sh = (self.in_order(c.reshape(-1, c.shape[2])) for c in columns)
        sh = np.concatenate([sh.reshape(len(sh), -1, 3), self._splats.sh[:, sh.shape[1] // 3 :]], axis=1)
        return self._splats.with_arrays(positions, scales, rotations, opacities[:, 0], sh)

    def _lanes(self, start: int, count: int) -> Array:
        """Return a view (packets, LANES, parameters) of a run of splats."""
        packets = self.packets[start // LANES :][: count // LANES]
        return packets.reshape(len(packets), -1, LANES).transpose(0, 2, 1)


def _spheres(splats: Splats) -> Array:
    """Return the centre and the radius (groups, 4) of a sphere round each group of packets."""
    positions = splats.positions.astype(float).reshape(-1, _GROUP * LANES, 3)
    centres = positions.mean(axis=1, keepdims=True)
    radii = np.linalg.norm(positions - centres, axis=2) + _REACH * splats.scales.max(axis=1).reshape(len(centres), -1)
    return np.column_stack([centres[:, 0], radii.max(axis=1)])


@inline
def load3(packet: Array, at: int) -> Lanes3:
    return load(packet, at), load(packet, at + LANES), load(packet, at + 2 * LANES)


@inline
def store3(packet: Array, at: int, values: Lanes3) -> None:
    for i in range(3):
        store(packet, at + i * LANES, values[i])


@inline
def axes_of(packet: Array) -> tuple[Lanes3, Lanes3, Lanes3]:
    """Return the splats' three unit axes, which are the columns of their rotation matrices."""
    w, (x, y, z) = load(packet, ROTATION), load3(packet, ROTATION + LANES)
    return (
        (1.0 - 2.0 * (y * y + z * z), 2.0 * (x * y + w * z), 2.0 * (x * z - w * y)),
        (2.0 * (x * y - w * z), 1.0 - 2.0 * (x * x + z * z), 2.0 * (y * z + w * x)),
        (2.0 * (x * z + w * y), 2.0 * (y * z - w * x), 1.0 - 2.0 * (x * x + y * y)),
    )
