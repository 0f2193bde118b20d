import gc
import json
import math
import shutil
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from random import Random

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Look, Options, Placement, SplatFileError
from splatlod.lod import cache_file
from splatlod.lod.cache import Cache
from splatlod.lod.streaming import chunk_source, streamed_scan
from splatlod.look import Cleaning
from splatlod.raster.select import stream_levels

from tests.core.scenes import EXACT, front, joined, levels_apart, levels_shown, moved, wall
from tests.core.site import LEFT, PLACES, RIGHT, WHOLE, write_chunk, write_site


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    return write_site(tmp_path_factory.mktemp("site")).parent


@pytest.fixture
def path(original, tmp_path):
    gc.collect()  # of earlier tests' chunks
    return shutil.copytree(original, tmp_path / "site") / "lod-meta.json"


@pytest.fixture
def tight(monkeypatch):
    monkeypatch.setattr(stream_levels, "HEADROOM", 1)


def edit(path, change):
    index = json.loads(path.read_text())
    change(index, index["tree"]["children"])
    path.write_text(json.dumps(index))


def leaf_levels(scene, camera=WHOLE, **options):
    levels = levels_shown(scene, camera, Options(pixels=0, **options))
    return [np.nanmedian(part) for part in np.hsplit(levels, 4)]


def refined(scan, camera, options=Options(wait=False)):  # noqa: B008
    for _ in range(3000):
        if not (frame := splatlod.render(scan, camera, options)).pending:
            return frame
        time.sleep(0.01)
    pytest.fail("it never stopped loading")


def test_it_opens_on_its_coarsest_level_with_its_environment(path):
    scan = splatlod.load(path)
    assert scan.count == 4 * 64 * 64 + 1
    assert sum(len(forest.originals) for forest in scan.forests) == 4 * 16 * 16 + 1
    upwards = Camera.look_at((0, -9, 9), (0, -30, 30), (1, 0, 0), size=(9, 9))
    assert splatlod.render(scan, upwards, Options(wait=False)).rgba[4, 4, 3] > 0.5


def test_it_refines_one_level_at_a_time(path, monkeypatch):
    order, load = [], chunk_source.ChunkSource.load_for_frame
    monkeypatch.setattr(
        chunk_source.ChunkSource, "load_for_frame", lambda *given: order.append(given[1]) or load(*given)
    )
    scan = splatlod.load(path)
    assert leaf_levels(scan, wait=False) == [2] * 4
    frame = refined(scan, WHOLE)
    assert all(order.index(f"1_{x}/meta.json") < order.index(f"0_{x}/meta.json") for x in PLACES)
    assert np.array_equal(frame.rgba, splatlod.render(scan, WHOLE).rgba)


@pytest.mark.parametrize("camera", [WHOLE, LEFT, front((64, 64), ortho_height=1, shift=(1.5, 0))])
@pytest.mark.parametrize("matrix", [np.eye(4), np.diag([-0.9, 1, 3, 1])])
def test_an_exact_frame_is_that_of_the_whole_file(path, camera, matrix):
    streamed, whole = ([Placement(s, matrix)] for s in (splatlod.load(path), splatlod.build(splatlod.read(path))))
    frames = [splatlod.render(scene, camera, EXACT).rgba for scene in (streamed, whole)]
    assert frames[0][..., 3].mean() > 0.3
    # The walls' splats share one depth, so their order, and with it their colour, is arbitrary.
    assert levels_apart(*frames)[..., 3].max() < 1.5
    assert levels_apart(*(frame.mean(axis=(0, 1)) for frame in frames)).max() < 2


def test_only_what_is_in_view_is_loaded(path):
    splatlod.render(scan := splatlod.load(path), LEFT, EXACT)
    assert sorted(forest.level for forest in scan.forests) == [0, 0, 2, 2, 2]  # the first leaf, and the sky


def test_a_frame_that_waits_does_not_depend_on_what_was_loaded(path, tight):
    scan, options = splatlod.load(path), Options(budget=5000, pixels=0)
    first = splatlod.render(scan, WHOLE, options).rgba
    splatlod.render(scan, WHOLE, EXACT)
    assert np.array_equal(splatlod.render(scan, WHOLE, options).rgba, first)


def test_the_files_errors_lead_and_distance_evens_them_out(path, tight):
    def add_errors(index, tree):
        index["lodErrors"] = True
        for leaf, error in zip(tree, (9, 0.001, 0.001, 0.001), strict=True):
            leaf["errors"] = [0, error, 2 * error]

    assert leaf_levels(splatlod.load(path), budget=5000) == [1, 1, 1, 1]
    edit(path, add_errors)
    assert leaf_levels(splatlod.load(path), budget=5000) == [0, 2, 2, 2]
    assert leaf_levels(splatlod.load(path), budget=5000, by_distance=1) == [1, 1, 1, 1]


def test_orthographic_coverage_ignores_depth_and_grows_with_scale(path):
    def coverage(matrix, distance=5):
        camera = front((64, 64), distance, ortho_height=40)
        return stream_levels.project_leaves(scan, (0, 2), camera.view @ matrix[None], camera).radii[0] ** 2

    scan = splatlod.load(path)
    assert np.allclose(coverage(moved(0, 30)), coverage(np.eye(4)))
    assert np.allclose(coverage(np.eye(4), 500), coverage(np.eye(4)))
    assert np.allclose(coverage(np.diag([-2.0, 2, 2, 1])), 4 * coverage(np.eye(4)))
    assert not coverage(moved(0, -30)).any()


@pytest.mark.parametrize("budget", [10, 700, 9000])
def test_streamed_and_whole_scans_share_one_budget(path, budget):
    scans = splatlod.load(path), splatlod.build(joined(wall(), wall(z=1)))
    scene = [Placement(scans[0]), Placement(scans[0], moved(0, 4)), Placement(scans[1], moved(0, -0.5))]
    assert 0.7 * budget < splatlod.render(scene, WHOLE, Options(budget=budget, pixels=0)).chosen <= max(budget, 11)


@pytest.mark.parametrize("wait", [True, False])
def test_a_placement_keeps_to_its_levels(path, wait):
    splatlod.render(scan := splatlod.load(path), WHOLE, EXACT)
    for level in (1, 2, 0):
        scene = [Placement(scan, look=Look((level, level)))]
        refined(scene, WHOLE)
        assert leaf_levels(scene, wait=wait, budget=10) == leaf_levels(scene, wait=wait) == [level] * 4


def test_each_range_has_its_own_table_which_is_built_once(path, monkeypatch):
    made, make_upgrades = [], streamed_scan.make_upgrades
    monkeypatch.setattr(streamed_scan, "make_upgrades", lambda *given: made.append(given[2:]) or make_upgrades(*given))
    scan, ranges = splatlod.load(path), [(0, 300), (1, 44), (0, 0), (0, 1), (1, 1), (2, 2)]
    for _ in range(3):
        splatlod.render([Placement(scan, look=Look(levels)) for levels in ranges], WHOLE)
    assert made == [(0, 2), (1, 2), (0, 0), (0, 1), (1, 1), (2, 2)]


def cap_memory(monkeypatch, scan, fine_chunks):
    cap = scan.nbytes + fine_chunks * scan.chunk_bytes.max()
    monkeypatch.setenv("SPLATLOD_MEMORY_GB", str(cap / 1e9))
    return cap


def test_the_chunk_used_longest_ago_makes_room(path, monkeypatch):
    scan = splatlod.load(path)
    cap, middle = cap_memory(monkeypatch, scan, 3), front((64, 64), 0.5)
    for camera in LEFT, RIGHT, LEFT, middle:
        splatlod.render(scan, camera, EXACT)
        assert scan.nbytes <= cap
    assert scan.finest_loaded([chunk.forest for chunk in scan.chunks], 0).tolist() == [0, 0, 0, 2]


def test_a_view_wants_no_more_than_the_cap_holds_unless_it_is_final(path, monkeypatch):
    cap = cap_memory(monkeypatch, scan := splatlod.load(path), 2.5)
    refined(scan, WHOLE, Options(exact=True, wait=False))
    assert scan.nbytes <= cap
    assert leaf_levels(scan, exact=True) == [0] * 4
    assert refined([Placement(scan, look=Look((0, 0)))], WHOLE).drawn


def test_two_views_do_not_disturb_each_other(path, monkeypatch):
    cap_memory(monkeypatch, scan := splatlod.load(path), 3.2)
    firsts = [refined(scan, camera).rgba for camera in (LEFT, RIGHT)]
    for camera, first in 2 * [(LEFT, firsts[0]), (RIGHT, firsts[1])]:
        frame = splatlod.render(scan, camera, Options(wait=False))
        assert not frame.pending
        assert np.array_equal(frame.rgba, first)


def test_a_leaf_may_lack_a_level(path):
    edit(path, lambda _, tree: [tree[0]["lods"].pop("2"), tree[1]["lods"].pop("1"), tree[2]["lods"].pop("0")])
    alpha = refined(splatlod.load(path), WHOLE).rgba[32, 32::64, 3]
    assert np.allclose(alpha, splatlod.render(splatlod.build(splatlod.read(path)), WHOLE).rgba[32, 32::64, 3], atol=0.1)


def test_a_missing_chunk_is_refused_on_opening(path):
    (path.parent / "0_3/meta.json").unlink()
    with pytest.raises(SplatFileError, match=r"site.lod-meta.json: it needs '0_3/meta.json'"):
        splatlod.load(path)


@pytest.mark.parametrize("wait", [True, False])
def test_a_damaged_chunk_fails_the_frame_that_needs_it_until_it_is_mended(path, wait):
    image, scan = path.parent / "0_3/quats.webp", splatlod.load(path)
    sound = image.read_bytes()
    image.write_bytes(sound[:20])
    with pytest.raises(SplatFileError, match=r"lod-meta.json: the image 'quats.webp' is cut short"):
        refined(scan, WHOLE, Options(wait=wait))
    image.write_bytes(sound)
    assert leaf_levels(scan) == [0] * 4


def test_a_chunk_is_cached_until_its_own_files_change(path, monkeypatch):
    monkeypatch.setattr(cache_file, "SMALLEST", 0)
    before = splatlod.render(splatlod.load(path), WHOLE, EXACT).rgba
    write_chunk(replace(plain := wall(64), positions=plain.positions + np.float32([3, 0, 0])), path.parent / "0_3")
    grown, grow = [], chunk_source.build_forest
    monkeypatch.setattr(chunk_source, "build_forest", lambda *given: grown.append(given) or grow(*given))
    after = splatlod.render(splatlod.load(path), WHOLE, EXACT).rgba
    assert len(grown) == 1
    assert np.array_equal(after[:, :180], before[:, :180])
    assert np.allclose(after[32, 224, :3], 0.8, atol=0.05)


def test_chunks_go_to_the_cache_that_the_scan_was_loaded_with(path, tmp_path, monkeypatch):
    monkeypatch.setattr(cache_file, "SMALLEST", 0)
    monkeypatch.setenv("SPLATLOD_CACHE", str(tmp_path / "usual"))
    scan = splatlod.load(path, cache=Cache(tmp_path / "given"))
    assert len(list((tmp_path / "given").iterdir())) == 5  # the coarsest level, and the sky
    splatlod.render(scan, WHOLE, EXACT)
    assert len(list((tmp_path / "given").iterdir())) == 9
    assert not (tmp_path / "usual").exists()


def test_a_frame_does_not_evict_what_one_on_another_thread_is_still_gathering(path, monkeypatch):
    loads, load = [], chunk_source.ChunkSource.load_for_frame

    def load_beside_a_viewport(*given):
        loads.append(given)
        viewport = threading.Thread(target=splatlod.render, args=([Placement(scan, look=Look((2, 2)))], WHOLE))
        viewport.start()
        viewport.join()
        return load(*given)

    monkeypatch.setattr(chunk_source.ChunkSource, "load_for_frame", load_beside_a_viewport)
    cap_memory(monkeypatch, scan := splatlod.load(path), 1)
    for _ in range(2):  # as the samples of a final render
        splatlod.render(scan, WHOLE, EXACT)
    assert len(loads) == 4


def test_threads_draw_and_pick_one_scan_while_its_chunks_come_and_go(path, monkeypatch):
    def final(scan, number):
        look = Look(cleaning=Cleaning(least_opacity=number / 100))
        options = Options(exact=True) if number % 2 else Options(budget=3000)
        return splatlod.render([Placement(scan, look=look)], (LEFT, RIGHT, WHOLE)[number % 3], options).rgba

    def interactive(number):
        scene = [Placement(scan, look=Look(cleaning=Cleaning(least_opacity=number / 100)))]
        assert splatlod.render(scene, (RIGHT, LEFT)[number % 2], Options(wait=False)).rgba[32, 32, 3] > 0.5
        assert len(splatlod.raycast(scene, (-3, 0, -1), (0, 0, 1)))

    scan, alone = splatlod.load(path), splatlod.load(path)
    cap_memory(monkeypatch, scan, 2.5)
    expected = [final(alone, number) for number in range(24)]
    with ThreadPoolExecutor(4) as pool:
        jobs = [(pool.submit(final, scan, number), pool.submit(interactive, number)) for number in range(24)]
    for (frame, viewport), rgba in zip(jobs, expected, strict=True):
        viewport.result()
        assert np.array_equal(frame.result(), rgba)


def test_the_real_playbot_streams(shared):
    scan = splatlod.load(shared / "scans/playbot/lod-meta.json")
    camera = Camera.look_at((1, -1, 2), (0, -0.4, 0), (0, -1, 0), size=(160, 100))
    whole = splatlod.render(splatlod.load(shared / "scans/playbot/0_0/meta.json"), camera, EXACT).rgba
    assert levels_apart(splatlod.render(scan, camera, EXACT).rgba, whole).mean() < 0.1


@pytest.mark.parametrize("seed", range(25))
@pytest.mark.filterwarnings("error")
def test_any_value_in_the_index_gives_a_frame_or_a_refusal(path, seed):
    def places(node):
        for key in list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ():
            yield node, key
            yield from places(node[key])

    def mutate(index, tree):
        index["lodErrors"] = True
        for leaf in tree:
            leaf["errors"] = [0, 1, 2]
        for _ in range(2):
            node, key = random.choice(list(places(index)))
            node[key] = random.choice([None, 0, 1, 3, -1, 10**9, 1e300, -1e300, math.nan, "0_1/meta.json", [], {}])

    random = Random(seed)
    edit(path, mutate)
    with suppress(SplatFileError):
        scan = splatlod.load(path)
        for options in EXACT, Options(budget=500, by_distance=0.5), Options(wait=False):
            assert np.isfinite(refined(scan, WHOLE, options).rgba).all()


def test_rays_and_bounds_do_not_depend_on_what_was_drawn(path):
    def found(scan):
        hits, box = splatlod.raycast(scan, (-3.3, 0.2, -2), (0, 0, 1)), splatlod.bounds([Placement(scan, moved(0, 0))])
        return [*hits.distances.round(4), *hits.alphas.round(2), *box.high.round(3)]

    fresh, whole = splatlod.load(path), splatlod.build(splatlod.read(path))
    splatlod.raycast(fresh, (-3.3, 0.2, -2), (0, 0, 1))
    assert sum(forest.level == 0 for forest in fresh.loaded) == 2  # the leaf that is met, and the sky
    assert found(fresh) == found(whole)


def test_a_streamed_scan_can_be_measured_from_another_origin(path):
    there, here = splatlod.load(path, origin=(2.0, 0.0, 5.0)), splatlod.load(path)
    np.testing.assert_allclose(np.add(there.sample(9), (2, 0, 5)), here.sample(9), atol=1e-5)
    assert levels_apart(splatlod.render(there, LEFT).rgba, splatlod.render(here, LEFT).rgba).mean() < 0.1
