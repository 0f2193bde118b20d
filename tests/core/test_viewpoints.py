from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
import splatlod
from splatlod.splats import upright
from splatlod.viewpoints import Viewpoints

from tests.core.scenes import joined, make
from tests.core.shapes import ground, hall, heap, stored


def eyes(splats, method, count=200):
    """The kind of the scan, and where its cameras stand, with z up."""
    viewpoints = Viewpoints(splatlod.build(splats))
    cameras = islice(getattr(viewpoints, method)((64, 64)), count)
    places = np.array([np.linalg.inv(camera.view)[:3, 3] for camera in cameras]) - splats.origin
    return viewpoints.kind, places @ upright(splats.up)[:3, :3].T


@pytest.mark.parametrize("origin", [(0, 0, 0), (5e5, 4e6, 100)])
def test_an_object_is_seen_from_every_side_and_most_often_from_above(origin):
    kind, places = eyes(replace(stored(heap(), "-Y"), origin=origin), "cameras")
    offsets = places - (0, 0, 0.5)
    assert kind == "object"
    assert len(np.unique(offsets > 0, axis=0)) == 8
    assert 0.55 < np.mean(offsets[:, 2] > 0) < 0.8
    assert 0.7 < np.linalg.norm(offsets, axis=1).min() < np.linalg.norm(offsets, axis=1).max() < 4


def test_a_room_is_seen_from_all_over_its_inside():
    room = hall()
    random = np.random.default_rng(0)
    jitter = random.uniform(-0.3, 0.3, (30, len(room), 3)) * (abs(room.positions - (0, 0, 1.4)) < (8.99, 5.99, 1.39))
    kind, places = eyes(stored(make(room.positions + jitter, 0.05), "-Y"), "nearby")
    assert kind == "room"
    assert np.mean((abs(places - (0, 0, 1.4)) < (9, 6, 1.4)).all(axis=1)) > 0.95
    assert len(np.unique(places[:, :2] > 0, axis=0)) == 4


def test_a_site_is_seen_from_close_above_its_ground():
    centre = ground(2, 900_000, 0.01)  # where a capture has most of its splats
    kind, places = eyes(stored(joined(centre, ground(12, 400_000, 0.05)), "+Z", "+Z"), "nearby")
    assert kind == "site"
    assert np.mean(places[:, 2] > 0) > 0.95
    assert np.median(np.linalg.norm(places, axis=1)) < 6


def test_a_scan_with_no_splats_is_refused():
    with pytest.raises(ValueError, match="no splats"):
        Viewpoints(splatlod.build(splatlod.Splats.blank(0, 0)))
