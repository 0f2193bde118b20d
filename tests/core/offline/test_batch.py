from dataclasses import replace
from itertools import count, islice

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Distortion, Options, Placement, render, render_many

from tests.core.scenes import cloud, front, moved, oblique


@pytest.mark.parametrize("threads", [1, 3])
def test_each_frame_is_the_one_that_render_gives(threads):
    scan, options = splatlod.build(cloud(0, degree=1)), Options(median_depth=True, threads=threads)
    cameras = [oblique(), replace(front(), distortion=Distortion.from_opencv([-0.2, 0, 0, 0]))]
    cameras += [front((30 + n, 20), 2 + n) for n in range(9)]
    scene = [scan, Placement(scan, moved(1, 1))]
    for frame, camera in zip(render_many(scene, dict(enumerate(cameras)), options), cameras, strict=True):
        assert np.array_equal(frame.rgba, render(scene, camera, options).rgba)
        assert np.array_equal(frame.median_depth, render(scene, camera, options).median_depth)


def test_cameras_are_taken_only_a_few_ahead():
    taken = count()
    assert len(list(islice(render_many(cloud(0), (front() for _ in taken), Options(threads=2)), 5))) == 5
    assert next(taken) < 12
    assert not list(render_many(cloud(0), []))


def test_a_scene_is_any_of_its_parts_or_a_list_of_them():
    scan = splatlod.build(cloud(0))
    camera = Camera.look_at((0, 0, -3), (0, 0, 0), up=scan.up, size=(64, 64))
    once, twice = (render([Placement(scan)] * times, front()).rgba for times in (1, 2))
    assert all(np.array_equal(render(scene, camera).rgba, once) for scene in (scan, cloud(0), Placement(scan)))
    assert np.array_equal(render([scan, scan], camera).rgba, twice)
