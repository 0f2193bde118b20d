import json
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Camera
from splatlod.cli import main
from splatlod.export.reduce import reduce
from splatlod.fitting import descent
from splatlod.runtime import threads

from tests.core.edit.raw import apart, cameras_round, pictures
from tests.core.export.test_reduce import AWKWARD
from tests.core.scenes import cloud, joined, make, shell


def patches(points):
    return 0.5 + 0.4 * np.sign(np.sin(5 * points))


BALL = replace(shell(1, patches), up="+Z", up_stated=True)
CAMERAS = cameras_round(BALL, (320, 200))


@pytest.fixture(autouse=True)
def few_views(monkeypatch):
    monkeypatch.setattr(descent, "_VIEWS", 60)


def error(splats, full=BALL, cameras=CAMERAS):
    return apart(pictures(splats, cameras), pictures(full, cameras))


def test_fitting_beats_merging_and_reports_what_is_left():
    before, shares = BALL[np.arange(len(BALL))], []
    fitted = splatlod.fit(BALL, 1000, progress=shares.append)
    assert len(fitted.splats) == 1000
    assert error(fitted.splats) < 0.7 * error(reduce(BALL, 1000))
    assert fitted.error == pytest.approx(error(fitted.splats), rel=0.2)
    assert shares == sorted(shares)
    assert 0.99 < shares[-1] <= 1
    for old, new in zip(before.arrays, BALL.arrays, strict=True):
        np.testing.assert_array_equal(old, new)


def test_the_result_is_the_same_on_any_number_of_threads_and_far_from_zero(monkeypatch):
    first = splatlod.fit(BALL, 500).splats
    monkeypatch.setattr(threads, "CORES", 1)
    second = splatlod.fit(replace(BALL, origin=(5e5, 4e6, 100)), 500).splats
    assert second.origin == (5e5, 4e6, 100)
    for a, b in zip(first.arrays, second.arrays, strict=True):
        np.testing.assert_array_equal(a, b)


def test_what_nobody_can_see_gets_few_splats():
    splats = joined(BALL, shell(0.99, 0.5), shell(0.6, patches))

    def inside(reduced):
        return (np.linalg.norm(reduced.positions, axis=1) < 0.7).sum()

    assert inside(splatlod.fit(splats, 3000).splats) < inside(reduce(splats, 3000)) / 2


def test_the_users_cameras_get_most_care_and_the_rest_is_not_spoiled():
    near, behind = ([Camera.look_at((0.3, y, 0.2), (0, 0, 0), (0, 0, 1), 0.5, (240, 160))] for y in (-2.5, 4))
    plain, aimed = splatlod.fit(BALL, 800).splats, splatlod.fit(BALL, 800, cameras=near).splats
    assert error(aimed, cameras=near) < 0.7 * error(plain, cameras=near)
    assert error(aimed, cameras=behind) < error(reduce(BALL, 800), cameras=behind)


def test_the_base_colour_makes_up_for_harmonics_that_are_dropped():
    bands = np.repeat(BALL.positions[:, [1, 2, 0], None] * np.float32([[0.3], [-0.3], [0.3]]), 3, axis=2)
    shiny = replace(BALL, sh=np.hstack([BALL.sh, bands]))  # brighter from outside than from within
    fitted = splatlod.fit(shiny, degree=0).splats
    assert (len(fitted), fitted.degree) == (len(shiny), 0)
    assert error(fitted, shiny) < 0.4 * error(shiny.limited_to(0), shiny)
    with pytest.raises(ValueError, match=r"no count of splats gives an error of 0\.1 levels\. The least is"):
        splatlod.fit(shiny, error=0.1, ending=".splat")


def test_an_error_chooses_the_count():
    shares = []
    fitted = splatlod.fit(BALL, error=7, progress=shares.append)
    assert 0.8 * 7 < fitted.error <= 7
    assert len(fitted.splats) < len(BALL) / 2
    assert np.diff(shares).min() > -1e-9


def test_cameras_that_miss_the_scan_do_not_hide_the_error():
    away = [Camera.look_at((0, -4, 0), (0, -9, 0), (0, 0, 1), 0.5, (64, 64))]
    fitted = splatlod.fit(BALL, error=7, cameras=away)
    assert fitted.error == pytest.approx(error(fitted.splats), rel=0.3)


def test_an_error_that_only_the_whole_scan_meets_gives_it_back_even_far_from_zero():
    far = replace(some := BALL[::20], positions=some.positions + np.array([5e5, 4e6, 100]))
    assert splatlod.fit(far, error=1e-6) == (far, 0)


def test_a_misspelt_goal_is_refused():
    with pytest.raises(TypeError, match="max_error"):
        splatlod.fit(BALL, max_error=2)


def test_the_command_fits_to_a_file_size_and_to_cameras_that_follow_the_edits(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    splatlod.write(BALL, "in.ply", keep_axes=True)
    assert main(["convert", "in.ply", "out.spz", "--max-size", "0.02"]) == 0
    assert 18_000 < (tmp_path / "out.spz").stat().st_size <= 20_000
    assert "Error left: " in capsys.readouterr().out
    splatlod.write_cameras([Camera.look_at((0, -2.5, 0), (0, 0, 0), (0, 0, 1), 0.4, (160, 160))], "cameras.json")
    edits = ["--true-scale", "0,0,0", "1,0,0", "10", "--keep-axes"]
    assert main(["convert", "in.ply", "out.ply", "--reduce", "800", "--cameras", "cameras.json", *edits]) == 0
    y = splatlod.read("out.ply").positions[:, 1]
    assert (y < -8).sum() > 1.5 * (y > 8).sum()


def test_the_levels_of_a_streamed_sog_can_be_fitted(tmp_path):
    errors = []
    for fit_levels in (False, True):
        splatlod.write(BALL, index := tmp_path / "lod-meta.json", keep_axes=True, fit_levels=fit_levels)
        finest, coarser = (splatlod.read(tmp_path / name) for name in json.loads(index.read_text())["filenames"])
        assert (len(finest), len(coarser)) == (6000, 3000)
        errors.append(error(coarser, finest))
    assert errors[1] < 0.8 * errors[0]


@pytest.mark.parametrize("count", [1, 100])
@pytest.mark.parametrize(
    "splats", [cloud(1, 300, degree=4), AWKWARD, make([(0, 0, 0)] * 200, 0), make([(1, 2, 3)] * 2)]
)
def test_any_splats_give_a_sound_result(splats, count):
    fitted = splatlod.fit(replace(splats, antialiased=True), count)
    assert (len(fitted.splats), fitted.splats.degree) == (min(count, len(splats)), splats.degree)
    assert fitted.splats.antialiased
    assert np.isfinite(fitted.error)
    splatlod.build(fitted.splats)  # which refuses what is not finite, or out of range


def test_progress_can_stop_it():
    def stop(share):
        if share > 0.2:
            raise InterruptedError

    with pytest.raises(InterruptedError):
        splatlod.fit(BALL, 500, progress=stop)


@pytest.mark.parametrize(
    ("goal", "message"),
    [
        ({"count": 0}, "whole number"),
        ({"count": 5, "error": 1}, "only one"),
        ({"error": float("nan")}, "more than zero"),
        ({"size": 10, "ending": "lod-meta.json"}, "many files"),
        ({"size": 10}, "no count of splats gives a file of 10 bytes"),
        ({"degree": 5}, "0 to 4"),
        ({"ending": "spz"}, "no format"),
    ],
)
def test_a_goal_that_makes_no_sense_is_refused(goal, message):
    with pytest.raises(ValueError, match=message):
        splatlod.fit(BALL[:200], **goal)
