import subprocess
import sys

import numpy as np
import pytest
import splatlod
from splatlod.raster.gpu import buffers
from splatlod.raster.gpu.buffer_layout import view_texels
from splatlod.worker import Placed, Source
from splatlod.worker.jobs.viewport_frame import DrawOnGpu
from splatlod.worker.loaded_scans import LoadedScans

from tests.core.scenes import front, joined, wall
from tests.core.site import LEFT, RIGHT, write_site


@pytest.fixture
def ask(tmp_path):
    scans, placed = LoadedScans(), Placed(Source(write_site(tmp_path)), np.eye(4))

    def ask(camera, before=None):
        held = {before.name: frozenset(before.forests)} if before else {}
        return DrawOnGpu((placed,), camera, splatlod.Options(), tmp_path / "memory", held).run(scans, print)

    return ask


def test_what_blender_imports_needs_no_compiler():
    program = (
        "import sys, splatlod.raster.gpu.glsl, splatlod.worker.jobs.viewport_frame; sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_frame_with_nothing_in_it_has_empty_buffers(tmp_path):
    frame = DrawOnGpu((), LEFT, splatlod.Options(), tmp_path / "memory", {}).run(LoadedScans(), print)
    assert (frame.drawn, frame.forests, frame.fresh) == (0, {}, None)
    assert not view_texels(frame.views, []).any()


def test_each_chunk_is_sent_once(ask):
    left = ask(LEFT)
    assert left.fresh.shape[0] == sum(left.forests.values())
    right = ask(RIGHT, left)
    assert right.forests.keys() > left.forests.keys()
    assert right.fresh.shape[0] == sum(right.forests.values()) - sum(left.forests.values())
    again = ask(LEFT, right)
    assert again.fresh is None
    assert again.forests == right.forests


def test_what_is_out_of_sight_makes_room_and_a_frame_that_cannot_fit_is_refused(ask, monkeypatch):
    left = ask(LEFT)
    monkeypatch.setattr(buffers, "MOST_LINES", sum(left.forests.values()))
    right = ask(RIGHT, left)
    assert right.forests.keys() == ask(RIGHT).forests.keys() != left.forests.keys()
    monkeypatch.setattr(buffers, "MOST_LINES", buffers.MOST_LINES - 1)
    assert "memory" in ask(RIGHT, right)


def test_what_a_wall_hides_is_listed_coarsely(tmp_path):
    def listed(splats):
        splatlod.write(splats, path := tmp_path / f"{len(splats)}.ply", keep_axes=True)
        placed, camera = Placed(Source(path), np.eye(4)), front((400, 400), fov_y=0.5)
        return DrawOnGpu((placed,), camera, splatlod.Options(), tmp_path / "memory", {}).run(LoadedScans(), print).drawn

    near, far = wall(24), wall(150, z=1)
    assert listed(joined(near, far)) - listed(near) < listed(far) / 8
