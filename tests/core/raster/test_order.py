import subprocess
import sys

import numpy as np
import pytest
import splatlod
from splatlod.lod.layout import SPLAT
from splatlod.raster.gpu import resident
from splatlod.raster.gpu.buffer_layout import TEXEL, WIDTH
from splatlod.worker import Order, Placed, Source
from splatlod.worker.jobs import viewport_order
from splatlod.worker.loaded_scans import LoadedScans

from tests.core.scenes import cloud, front, joined, wall
from tests.core.site import LEFT, RIGHT, write_site


class Card:
    """Keeps the texture of splats as a viewport does."""

    def __init__(self, folder):
        self.scans, self.folder, self.version = LoadedScans(), folder, None

    def placed(self, splats):
        splatlod.write(splats, path := self.folder / f"{len(splats)}.ply", keep_axes=True)
        return Placed(Source(path), np.eye(4))

    def ask(self, camera, *placements):
        job = Order(placements, camera, splatlod.Options(), self.folder / "memory", self.version)
        return job.run(self.scans, lambda text: None)

    def rows(self, camera, *placements):
        """Return the answer, and the bytes of each splat that its order refers to."""
        ordered = self.ask(camera, *placements)
        width, height = ordered.size
        if not ordered.first_line:
            self.texture = np.zeros((height, width * TEXEL), np.uint8)
        if ordered.fresh:
            lines = ordered.fresh.array.view(np.uint8).reshape(-1, width * TEXEL)
            self.texture[ordered.first_line : ordered.first_line + len(lines)] = lines
        self.version, places = ordered.version, ordered.order.array.reshape(-1, 2)[: ordered.drawn, 0]
        return ordered, self.texture.reshape(height * WIDTH, -1)[places.astype(int)]


@pytest.fixture
def card(tmp_path):
    return Card(tmp_path)


@pytest.fixture
def site(tmp_path):
    return Placed(Source(write_site(tmp_path)), np.eye(4))


def test_what_blender_imports_needs_no_compiler():
    program = "import sys, splatlod.raster.gpu.glsl, splatlod.worker; sys.exit('numba' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program], check=False).returncode == 0


def test_a_frame_with_nothing_in_it_has_empty_buffers(card):
    ordered = card.ask(LEFT)
    assert (ordered.drawn, ordered.fresh) == (0, None)
    assert not ordered.views.any()


@pytest.mark.parametrize("degree", range(4))
def test_the_card_gets_the_rows_as_they_are(card, degree):
    placed = card.placed(cloud(1, 3000, degree))
    ordered, rows = card.rows(front((300, 300), 6), placed)
    assert rows.shape == (ordered.drawn, 32 + 16 * degree)
    tables = card.scans.get(placed.source, print).forests[0].tables
    whole = np.hstack([tables.splats.view(np.uint8).reshape(-1, 32), tables.harmonics[: len(tables.splats)]])
    numbers = {row.tobytes(): number for number, row in enumerate(whole)}
    listed = np.array([numbers[row[: whole.shape[1]].tobytes()] for row in rows])
    assert len(set(listed)) == len(listed) > 2000
    assert np.array_equal(ordered.order.array.reshape(-1, 2)[: len(listed), 1], listed < len(tables.nodes))
    assert np.diff(tables.splats["centre"][listed, 2]).min() > -1e-5


def test_each_splat_is_sent_once(card, site):
    left, first = card.rows(LEFT, site)
    right, _ = card.rows(RIGHT, site)
    assert right.first_line == left.fresh.shape[0]
    again, last = card.rows(LEFT, site)
    assert again.fresh is None
    assert np.array_equal(first[:, :32], last[:, :32])


def test_instances_share_their_splats_and_what_is_out_of_sight_is_not_sent(card):
    placed = card.placed(wall(200))
    ordered = card.ask(front((200, 200), 0.2), placed, placed, placed)
    assert ordered.fresh.shape[0] * WIDTH < min(ordered.drawn, 200 * 200 / 4)


@pytest.mark.parametrize("cause", ["full", "lost"])
def test_a_texture_that_is_full_or_lost_is_begun_again(card, site, monkeypatch, cause):
    _, wanted = card.rows(RIGHT, site)
    monkeypatch.setattr(resident, "_ROOM", 1 if cause == "full" else 9)
    card.version = None
    card.rows(LEFT, site)
    if cause == "lost":
        card.ask(RIGHT, site)  # an answer that never reached the card
    else:
        (held,) = card.scans.residents.values()
        held.used = held.lines
    ordered, rows = card.rows(RIGHT, site)
    assert ordered.first_line == 0
    assert np.array_equal(rows, wanted)


def test_a_scan_with_more_harmonics_gets_room_for_them(card):
    plain, shiny, camera = card.placed(cloud(1, 500)), card.placed(cloud(2, 600, 2)), front((300, 300), 6)
    assert [card.rows(camera, *placed)[1].shape[1] for placed in ([plain], [plain, shiny])] == [32, 64]


def test_more_splats_than_floats_can_number_are_refused(card, site, monkeypatch):
    monkeypatch.setattr(viewport_order, "MOST_SPLATS", card.ask(LEFT, site).drawn - 1)
    assert "million splats" in card.ask(LEFT, site)


def test_what_a_wall_hides_is_listed_coarsely(card):
    def listed(splats):
        return card.ask(front((400, 400), fov_y=0.5), card.placed(splats)).drawn

    near, far = wall(24), wall(150, z=1)
    assert listed(joined(near, far)) - listed(near) < listed(far) / 8


def test_what_lies_just_outside_the_frame_is_listed_coarsely(card):
    camera = front((800, 800), fov_y=0.5)
    _, rows = card.rows(camera, card.placed(wall(400)))
    from_middle = np.abs(rows.view(SPLAT)["centre"][:, 0, :2]).max(axis=1) / 3 * camera.focal[0]
    inner, outer = (np.count_nonzero(abs(from_middle - pixels) < 20) for pixels in (370, 470))
    assert 0 < outer < inner / 8
