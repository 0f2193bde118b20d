import numpy as np
import pytest
import splatlod
from splatlod.meshing.texture import bake_texture
from splatlod.meshing.views import views_of

from tests.core.scenes import make, wall

SQUARE = np.array([[[-1, -1], [1, -1], [1, 1]], [[-1, -1], [1, 1], [-1, 1]]], np.float32)


@pytest.fixture(scope="module")
def views():
    """Of a wall that is redder along x, and greener along y."""
    points = wall().positions
    return views_of(
        [splatlod.Placement(splatlod.build(make(points, (0.02, 0.02, 1e-4), 0.5 + 0.4 * points)))], "+Z", 32
    )


@pytest.mark.parametrize("mirrored", [1, -1])
def test_each_texel_has_the_colour_of_its_place_and_a_margin_that_of_the_edge(views, mirrored):
    texture = bake_texture(views, np.dstack([0.8 * SQUARE, np.zeros((2, 3))]), 0.5 + SQUARE * (mirrored, 1) / 4, 64, id)
    places = 0.8 * ((np.arange(14, 50) + 0.5) / 16 - 2).clip(-1, 1)
    np.testing.assert_allclose(texture[32, 14:50, 0], 255 * (0.5 + 0.4 * mirrored * places), atol=4)
    np.testing.assert_allclose(texture[14:50, 32, 1], 255 * (0.5 + 0.4 * places), atol=4)


@pytest.mark.parametrize("uvs", [0 * SQUARE, SQUARE + 1e30, np.nan * SQUARE])
def test_uvs_that_cover_nothing_are_refused(views, uvs):
    with pytest.raises(ValueError, match="cover none"):
        bake_texture(views, np.zeros((2, 3, 3)), uvs, 64, id)
