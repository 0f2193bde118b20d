"""Impossible arguments get an error that names them, and no picture."""

from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod import Camera, Distortion, Options, Placement
from splatlod.edit.transform import transform
from splatlod.look import Crop

from tests.core.scenes import cloud, front, moved

SPLATS = cloud(0, degree=1)
PROJECTION = np.array([[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, -1.02, -0.2], [0, 0, -1, 0]])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("scales", np.log(SPLATS.scales)),
        ("scales", SPLATS.scales[:, :2]),
        ("opacities", np.log(SPLATS.opacities / (1.01 - SPLATS.opacities))),
        ("opacities", 255 * SPLATS.opacities),
        ("opacities", SPLATS.opacities[1:]),
        ("rotations", SPLATS.rotations[:, :3]),
        ("sh", SPLATS.sh.swapaxes(1, 2)),
        ("sh", SPLATS.sh[:, 0]),
        ("positions", SPLATS.positions.tolist()),
        ("up", "z"),
        ("antialiased", "no"),
        ("origin", (0, np.nan, 0)),
        ("georeference", ((0, 0, 0), "UTM 32\nend_header")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_splats_that_are_not_what_the_manual_says(name, value, tmp_path):
    for use in splatlod.build, lambda splats: splatlod.write(splats, tmp_path / "a.ply"):
        with pytest.raises(ValueError, match=f"^{name} "):
            use(replace(SPLATS, **{name: value}))
    assert not any(tmp_path.iterdir())


def test_splats_that_are_not_finite_are_not_built():
    with pytest.raises(ValueError, match="sh must be finite"):
        splatlod.build(replace(SPLATS, sh=SPLATS.sh * np.nan))


def test_rotations_of_any_length_are_written_and_moved_as_they_are_drawn(tmp_path):
    long = replace(SPLATS, rotations=SPLATS.rotations * 3)
    for name in "a.spz", "a.splat", "a.glb":
        splatlod.write(long, tmp_path / name, keep_axes=True)
        assert abs((splatlod.read(tmp_path / name).rotations * SPLATS.rotations).sum(axis=1)).min() > 0.999
    stretch = np.diag([1, 2, 3, 1])
    np.testing.assert_allclose(transform(long, stretch).scales, transform(SPLATS, stretch).scales, rtol=1e-3)


@pytest.mark.parametrize(
    ("words", "call"),
    [
        ("matrix.*transposed", lambda scan: Placement(scan, moved(1, 2).T)),
        ("matrix.*transposed", lambda scan: transform(SPLATS, moved(1, 2).T)),
        ("matrix.*transposed", lambda scan: Crop.placed("box", moved(1, 2).T)),
        ("view.*transposed", lambda scan: replace(front(), view=front().view.T)),
        ("view.*transposed", lambda scan: Camera.from_matrices(moved(1, 2).T, PROJECTION, (8, 8))),
        ("projection.*transposed", lambda scan: Camera.from_matrices(np.eye(4), PROJECTION.T, (8, 8))),
        ("view flattens", lambda scan: replace(front(), view=np.diag([1, 0, 1, 1]))),
        ("depth must", lambda scan: Options(depth="median")),
        ("exact must", lambda scan: Options(exact="false")),
        ("threads must", lambda scan: Options(threads=1.5)),
        ("pixels must", lambda scan: Options(pixels="2")),
        ("keeps must", lambda scan: Crop.around("box", (0, 0, 0), 1, keeps="remove")),
        ("scan must", lambda scan: Placement(SPLATS)),
        ("scene must.*`load`", lambda scan: splatlod.render("a.ply", front())),
        ("scene must", lambda scan: splatlod.render([scan, None], front())),
        ("use render_many", lambda scan: splatlod.render(scan, [front()])),
        ("cameras must", lambda scan: splatlod.render_many(scan, front())),
        ("each camera must", lambda scan: splatlod.render_many(scan, ["a"])),
        ("use cast_rays", lambda scan: splatlod.raycast(scan, (0, 0, 0), np.eye(3))),
        ("as many", lambda scan: splatlod.cast_rays(scan, np.eye(3)[:2], np.eye(3))),
        ("direction must", lambda scan: splatlod.cast_rays(scan, (0, 0, 0), np.diag([1, 1, 0]))),
        ("up must", lambda scan: Camera.look_at((1, 0, 0), (0, 0, 0), "z")),
        ("cache must", lambda scan: splatlod.load("a.ply", cache="folder")),
        ("background must", lambda scan: splatlod.render(scan, front()).to_uint8((0.5, 0.5, 0.5))),
        ("PNG", lambda scan: splatlod.render(scan, front()).save("a.jpg", background=None)),
        ("placement must", lambda scan: splatlod.render(scan, front(), Options(masks=True)).mask(scan)),
        ("scan must", lambda scan: splatlod.framing.frame_scan(SPLATS, (8, 8))),
        ("masks=True", lambda scan: splatlod.render(scan, front()).mask(0)),
        ("direction must", lambda scan: splatlod.raycast(scan, (0, 0, 0), (0, 1))),
        ("near", lambda scan: splatlod.raycast(scan, (0, 0, 0), (0, 0, 1), near=2, far=1)),
        ("camera must", lambda scan: splatlod.render(scan, np.eye(4))),
        ("options must", lambda scan: splatlod.render(scan, front(), {"pixels": 1})),
        ("options must", lambda scan: splatlod.render(scan, replace(front(), distortion=Distortion((0.1,))), None)),
        ("look must", lambda scan: Placement(scan, look="dark")),
        ("splats must", lambda scan: splatlod.build("a.ply")),
        ("splats must", lambda scan: splatlod.write(scan, "a.ply")),
        ("keep_axes must", lambda scan: splatlod.write(SPLATS, "a.ply", keep_axes="no")),
        ("wait must", lambda scan: splatlod.raycast(scan, (0, 0, 0), (0, 0, 1), wait="no")),
        ("scales are", lambda scan: transform(replace(SPLATS, scales=np.log(SPLATS.scales)), moved(1, 2))),
        ("degree must", lambda scan: splatlod.load("a.ply", degree=-1)),
    ],
)
def test_other_arguments(words, call):
    with pytest.raises(ValueError, match=words):
        call(splatlod.build(SPLATS))
