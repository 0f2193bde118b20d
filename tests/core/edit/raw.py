"""Good scans made raw again, and how far apart two pictures of one are."""

from dataclasses import replace

import numpy as np
import splatlod
from splatlod.framing import frame_scan
from splatlod.splats import concatenate

EXACT = splatlod.Options(exact=True)


def salted(splats, count, seed=0):
    """The scan, and then floaters: copies of its own splats, up to four times as large, alone and in clumps of ten.

    They are strewn evenly over its box and half as far again on each side, so some land on its surfaces.
    """
    random = np.random.default_rng(seed)
    low, high = np.percentile(splats.positions, [1, 99], axis=0)
    salt = splats[random.integers(len(splats), size=count)]
    places = random.uniform(low - (high - low) / 2, high + (high - low) / 2, (count, 3))
    clumped = count // 20 * 10
    spread = 2 * np.median(splats.scales.max(axis=1))
    places[:clumped] = places[:clumped:10].repeat(10, axis=0) + random.normal(0, spread, (clumped, 3))
    scales = salt.scales * random.uniform(1, 4, (count, 1))
    return concatenate([splats, replace(salt, positions=places.astype("f4"), scales=scales.astype("f4"))])


def cameras_round(splats, size):
    scan = splatlod.build(splats)
    return [frame_scan(scan, size, turn=turn, tilt=tilt) for turn, tilt in ((0.5, 0.3), (2.6, 0.6), (4.7, 0.1))]


def pictures(splats, cameras):
    scan = splatlod.build(splats)
    return np.array([splatlod.render(scan, camera, EXACT).rgba.clip(0, 1) for camera in cameras])


def apart(these, truth):
    """In levels, over the pixels that the truth covers."""
    return float(255 * abs(these - truth)[truth[..., 3] > 0.05][:, :3].mean())
