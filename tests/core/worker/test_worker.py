import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import splatlod
from splatlod.formats.reader import Reader
from splatlod.worker import Cancelled, Draw, Export, Open, Placed, Release, Source, Worker, WorkerError, shared_arrays
from splatlod.worker.jobs.pick import Pick
from splatlod.worker.loaded_scans import LoadedScans

from tests.core.formats.samples import random_splats
from tests.core.scenes import front, joined, make, wall
from tests.core.worker.held_job import HeldExport

CAMERA = splatlod.Camera.look_at((0, -4, 0), (0, 0, 0), (0, 0, 1), size=(48, 32))


def write_cloud(path, count=500):
    random = np.random.default_rng(count)
    positions = random.normal(size=(count, 3)).astype(np.float32)
    positions[0] = 1e4  # a floater
    ones = np.ones((count, 4), np.float32)
    colours = random.normal(size=(count, 1, 3)).astype(np.float32)
    splatlod.write(splatlod.Splats(positions, ones[:, :3] / 10, ones / 2, ones[:, 0] / 2, colours), path)
    return path


@pytest.fixture(scope="module")
def worker():
    worker = Worker()
    yield worker
    worker.close()


@pytest.fixture
def cloud(tmp_path):
    return write_cloud(tmp_path / "cloud.ply")


def do(worker, job):
    return worker.wait(worker.submit(job))


@pytest.mark.parametrize("scale", [1, 3, 2])  # the shared memory grows, and is then reused
def test_frames_are_the_librarys_own(worker, cloud, scale):
    camera, options = CAMERA.resized((48 * scale, 32 * scale)), splatlod.Options()
    out, limit = worker.share("out", (32 * scale, 48 * scale, 2)), worker.share("limit", (32 * scale, 48 * scale))
    limit.array[...] = 4
    do(worker, Draw((Placed(Source(cloud), np.eye(4)),), camera, options, out, limit))
    frame = splatlod.render(splatlod.load(cloud), camera, splatlod.Options(depth=True), limit=limit.array)
    colours, depths = np.moveaxis(out.array, 2, 0)
    levels = np.dstack([colours.astype(int)[..., None] >> [0, 8, 16], depths.view(np.int32)]) & 255
    assert levels.any()
    assert np.abs(levels - 255 * frame.rgba.clip(0, 1)).max() < 0.501
    assert depths == pytest.approx(frame.depth.clip(max=1e38), rel=1e-4)


def test_an_unreadable_scan_is_named_and_the_others_are_drawn(worker, cloud, tmp_path):
    placements = tuple(Placed(Source(path), np.eye(4)) for path in (tmp_path / "gone.ply", cloud))
    drawn = do(worker, Draw(placements, CAMERA, splatlod.Options(), worker.share("out", (32, 48, 2))))
    assert drawn.drawn > 0
    assert ["gone.ply" in problem for problem in drawn.problems] == [True]


def test_a_file_is_read_again_when_it_changes(worker, cloud):
    opened = do(worker, Open(cloud))
    assert opened.count == 500
    assert 2000 < len(opened.points[None]) <= 4096
    assert np.abs(opened.points[None]).max() < 5  # not the floater
    cloud.write_bytes(b"ply\n")
    with pytest.raises(WorkerError, match=r"cloud\.ply"):
        do(worker, Open(cloud))
    assert do(worker, Open(write_cloud(cloud, 300))).count == 300


def test_opening_a_file_tries_it_again_after_a_failure(cloud, monkeypatch):
    scans = LoadedScans()
    with monkeypatch.context() as patch, pytest.raises(splatlod.SplatFileError, match="memory"):
        patch.setattr(Reader, "open", lambda *_: np.empty(2**60, np.uint8))
        Open(cloud).run(scans, print)
    assert Open(cloud).run(scans, print).count == 500


@pytest.mark.skipif(sys.platform == "win32", reason="the worker has the real limit, so it keeps the file open")
def test_only_a_large_array_is_given_back(worker, cloud, monkeypatch):
    small = worker.share("frame", (4,))
    small.array[...] = 1
    small.release()
    assert small.array.all()
    monkeypatch.setattr(shared_arrays, "KEPT", 1000)
    for _ in range(2):  # the worker must not go on drawing into the file that has gone
        out = worker.share("frame", (32, 48, 2))
        do(worker, Draw((Placed(Source(cloud), np.eye(4)),), CAMERA, splatlod.Options(), out))
        assert out.array[16, 24, 0] > 0
        out.release()
        assert not out.path.exists()


def test_a_lower_degree_takes_less_memory(tmp_path):
    splatlod.write(random_splats(2000, degree=3), path := tmp_path / "shiny.ply")
    plain, whole = (LoadedScans().get(Source(path, degree=degree), print) for degree in (0, 4))
    assert (plain.degree, whole.degree) == (0, 3)
    assert plain.nbytes < 0.7 * whole.nbytes


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGSTOP")
def test_a_crash_fails_the_jobs_in_hand_and_the_next_job_starts_again(worker, cloud):
    do(worker, Open(cloud))
    os.kill(pid := worker.pid, signal.SIGSTOP)
    jobs = [worker.submit(Open(cloud)) for _ in range(2)]
    os.kill(pid, signal.SIGKILL)
    for job in jobs:
        with pytest.raises(WorkerError, match="stopped unexpectedly"):
            worker.wait(job)
    assert do(worker, Open(cloud)).count == 500


@pytest.mark.skipif(sys.platform == "win32", reason="uses SIGSTOP")
def test_jobs_are_cancelled_in_hand_or_waiting_and_the_worker_goes_on(worker, cloud):
    do(worker, Open(cloud))
    os.kill(pid := worker.pid, signal.SIGSTOP)
    jobs = [worker.submit(Open(write_cloud(cloud.with_name(f"{n}.ply"), n))) for n in (100, 200, 300)]
    worker.cancel(*jobs[:2])
    os.kill(pid, signal.SIGCONT)
    for job in jobs[:2]:
        with pytest.raises(Cancelled):
            worker.wait(job)
    assert worker.wait(jobs[2]).count == 300
    late = worker.submit(Release(frozenset()))  # it never reports, so the word comes after its end
    worker.cancel(late)
    worker.wait(late)
    assert (do(worker, Open(cloud.with_name("100.ply"))).count, worker.pid) == (100, pid)


def test_cancelling_the_first_job_stops_the_compiling(cloud):
    worker = Worker()
    job = worker.submit(Open(cloud))
    worker.cancel(job)
    assert isinstance(job.exception(0), Cancelled)
    assert (worker.pid, worker.busy) == (None, False)
    worker.close()


@pytest.mark.parametrize("lens", [{}, {"ortho_height": 3}])
def test_a_pick_finds_the_surface_behind_haze(tmp_path, lens):
    splatlod.write(
        joined(wall(20), make((0, 0, -1), 0.5, opacities=0.3)), path := tmp_path / "wall.ply", keep_axes=True
    )
    placements = Placed(Source(tmp_path / "gone.ply"), np.eye(4)), Placed(Source(path), np.eye(4))
    camera, scans = front(**lens), LoadedScans()
    picked = Pick(placements, camera, (40, 28)).run(scans, print)
    span = 1 if lens else 3
    assert picked.placement == 1
    assert picked.point == pytest.approx([8 * span / camera.focal[0], -4 * span / camera.focal[1], 0], abs=1e-3)
    assert Pick(placements, camera, (-200, 0)).run(scans, print) is None


def test_frames_and_picks_do_not_wait_behind_an_export(worker, cloud, tmp_path):
    placements = (Placed(Source(cloud), np.eye(4)),)
    export = worker.submit(HeldExport(placements, tmp_path / "out.ply"), background=True)
    assert do(worker, Draw(placements, CAMERA, splatlod.Options(), worker.share("out", (32, 48, 2)))).drawn > 0
    assert do(worker, Pick(placements, CAMERA, (24, 16))).placement == 0
    assert not export.done()
    (tmp_path / "go").touch()
    assert worker.wait(export).count == 500


def test_a_background_job_shows_its_progress_and_is_cancelled_alone(worker, cloud, tmp_path):
    export = worker.submit(HeldExport((Placed(Source(cloud), np.eye(4)),), tmp_path / "out.ply"), background=True)
    while worker.progress != "Held" and not export.done():
        do(worker, Open(cloud))
    opened = worker.submit(Open(cloud))
    worker.cancel(export)
    with pytest.raises(Cancelled):
        worker.wait(export)
    assert worker.wait(opened).count == 500
    assert (worker.progress, worker.busy, list(tmp_path.glob("out*"))) == ("", False, [])


def test_a_crash_fails_the_jobs_of_both_lanes(worker, cloud, tmp_path):
    held = HeldExport((Placed(Source(cloud), np.eye(4)),), tmp_path / "out.ply")
    jobs = [worker.submit(held, background=background) for background in (False, False, True, True)]
    os.kill(worker.pid, signal.SIGTERM)
    for job in jobs:
        with pytest.raises(WorkerError, match="stopped unexpectedly"):
            worker.wait(job)
    assert worker.wait(worker.submit(Open(cloud), background=True)).count == 500


def test_cancelling_everything_empties_both_lanes_and_keeps_the_process(worker, cloud, tmp_path):
    do(worker, Open(cloud))
    held, pid = HeldExport((Placed(Source(cloud), np.eye(4)),), tmp_path / "out.ply"), worker.pid
    jobs = [worker.submit(held, background=background) for background in (False, False, True, True)]
    worker.cancel()
    worker.cancel()  # the second request must not stop a later job
    for job in jobs:
        with pytest.raises(Cancelled):
            worker.wait(job)
    later = worker.submit(Open(write_cloud(cloud, 300)), background=True)
    assert (worker.wait(later).count, worker.pid) == (300, pid)


def test_a_scan_that_both_lanes_want_is_loaded_once(cloud, monkeypatch):
    reports, real_load = [], splatlod.load

    def load(*arguments, **keywords):
        while len(reports) < 2:  # the second is from the lane that waits, or else from a second load
            time.sleep(0.01)
        return real_load(*arguments, **keywords)

    monkeypatch.setitem(vars(splatlod), "load", load)
    scans = LoadedScans()
    with ThreadPoolExecutor(2) as lanes:
        first, second = lanes.map(scans.get, [Source(cloud)] * 2, [reports.append] * 2)
    assert first is second


@pytest.mark.parametrize("background", [False, True])
def test_closing_finishes_an_export(cloud, background):
    worker = Worker()
    worker.submit(Export((Placed(Source(cloud), np.eye(4)),) * 2, cloud.with_name("out.spz")), background=background)
    worker.close()
    assert len(splatlod.read(cloud.with_name("out.spz"))) == 1000


def test_the_client_loads_no_numba_and_its_death_leaves_nothing(cloud):
    script = f"""if True:
        import os, pathlib, sys
        from splatlod.worker import Open, Worker
        worker = Worker()
        worker.share("out", (4,))
        worker.wait(worker.submit(Open(pathlib.Path({str(cloud)!r}))))
        print("numba" in sys.modules, worker.folder, flush=True)
        os._exit(0)"""
    # The worker shares the pipe, so this returns only when it has gone too.
    printed = subprocess.run([sys.executable, "-c", script], stdout=subprocess.PIPE, text=True, timeout=300).stdout
    numba, folder = printed.strip().split(" ", 1)
    assert numba == "False"
    assert not Path(folder).exists()
