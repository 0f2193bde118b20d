"""Blur the gain of a picture as its lens and its moving camera blur the scans under it."""

from collections.abc import Sequence

import numpy as np

from ..camera import Camera
from ..offline.sample_count import samples_needed
from ..offline.shot import Shot
from ..runtime.jit import Array, kernel
from ..runtime.threads import in_chunks
from ..splats import Doubles, Floats
from .lighting import Lighting
from .tracing.surfaces import depths_of

_MOST_SAMPLES = 24  # the gain is smooth, and needs fewer than the scans do


def blurred_gain(lighting: Lighting, shown: Sequence[int], shot: Shot, layers: Floats) -> Floats:
    """Return the gain of a shot of these placements. It is traced once, and then seen from each sample's camera."""
    middle = shot.moment_at((shot.moments[0].time + shot.moments[-1].time) / 2).camera
    sharp = lighting.gain(shown, middle, layers)
    count = min(samples_needed([lighting.placements[number] for number in shown], shot), _MOST_SAMPLES)
    if count == 1 or not isinstance(middle, Camera):
        return sharp
    cameras = [moment.camera for moment in shot.sample(count) if isinstance(moment.camera, Camera)]
    warps = np.array([_to_pixels(middle) @ np.linalg.inv(_to_pixels(camera)) for camera in cameras])
    depths, blurred = depths_of(layers, lighting.threads), np.ones_like(sharp)

    def blur_rows(start: int, stop: int) -> None:
        _blur(sharp, depths, warps, middle.orthographic, start, stop, blurred)

    in_chunks(blur_rows, len(sharp), 16, lighting.threads)
    return blurred


def _to_pixels(camera: Camera) -> Doubles:
    """Return the matrix from the world to (x, y, depth, 1), where in perspective x and y are times the depth."""
    lens = np.diag([*camera.focal, 1.0, 1.0])
    lens[:2, 3 if camera.orthographic else 2] = camera.centre
    return np.asarray(lens @ camera.view)


@kernel
def _blur(sharp: Array, depths: Array, warps: Array, orthographic: bool, start: int, stop: int, out: Array) -> None:
    height, width = depths.shape
    for y in range(start, stop):
        for x in range(width):
            depth, count = depths[y, x], 0
            w = 1.0 if orthographic else depth
            for m in warps:
                u = m[0, 0] * (x + 0.5) * w + m[0, 1] * (y + 0.5) * w + m[0, 2] * depth + m[0, 3]
                v = m[1, 0] * (x + 0.5) * w + m[1, 1] * (y + 0.5) * w + m[1, 2] * depth + m[1, 3]
                z = (
                    1.0
                    if orthographic
                    else m[2, 0] * (x + 0.5) * w + m[2, 1] * (y + 0.5) * w + m[2, 2] * depth + m[2, 3]
                )
                if not z > 0 or u != u:
                    continue
                row, column = int(min(max(v / z, 0.0), height - 1.0)), int(min(max(u / z, 0.0), width - 1.0))
                if depths[row, column] == depths[row, column]:  # NaN where no scan shows
                    count += 1
                    for channel in range(3):
                        out[y, x, channel] += (sharp[row, column, channel] - out[y, x, channel]) / count
            if not count:
                for channel in range(3):
                    out[y, x, channel] = sharp[y, x, channel]
