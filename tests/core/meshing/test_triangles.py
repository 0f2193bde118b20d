import numpy as np
import pytest
from splatlod.meshing.decimation import decimate
from splatlod.meshing.fusion import BLOCK, Field
from splatlod.meshing.marching_cubes import marching_cubes

from tests.core import meshes


def field_of(values):
    """The field of a cube of 16 voxels."""
    places = np.argwhere(np.ones((2, 2, 2))).astype(np.int32, order="C") + 1
    numbers = np.pad(np.arange(8, dtype=np.int32).reshape(2, 2, 2), 1, constant_values=-1)
    blocks = values.reshape(3 * [2, BLOCK]).transpose(0, 2, 4, 1, 3, 5).reshape(8, BLOCK, BLOCK, BLOCK)
    return Field(numbers, places, np.ascontiguousarray(blocks, np.float32))


@pytest.mark.parametrize("seed", range(4))
def test_noise_gives_a_closed_manifold_which_decimating_leaves_so(seed):
    random = np.random.default_rng(seed)
    values = np.where(random.random((16, 16, 16)) < 0.05, np.nan, random.normal(size=(16, 16, 16)))
    vertices, triangles = marching_cubes(field_of(values), 0.0, closed=True)
    assert meshes.is_closed_manifold(triangles)
    left, fewer, _ = decimate(vertices, triangles, 0 * vertices, 100, id)
    assert meshes.is_closed_manifold(fewer) and len(fewer) < 0.8 * len(triangles)
    assert len(left) - len(fewer) / 2 == len(vertices) - len(triangles) / 2


def test_decimating_a_plane_keeps_its_border_and_an_edge_between_colours():
    vertices, triangles = marching_cubes(field_of(np.indices((16, 16, 16))[2] - 7.5), 0.0, closed=False)
    colours = np.repeat(vertices[:, :1] > 7.5, 3, axis=1).astype(np.float32)
    vertices, triangles, colours = decimate(vertices, triangles, colours, 60, id)
    a, b, c = vertices[triangles.T]
    areas = np.cross(b - a, c - a)[:, 2] / 2
    assert len(triangles) <= 60 and areas.min() > 0 and areas.sum() == pytest.approx(15 * 15, rel=0.01)
    np.testing.assert_allclose(colours[:, 0], vertices[:, 0] > 7.5, atol=0.01)


def test_the_check_of_manifolds_finds_two_solids_that_touch():
    tetrahedron = np.array([[0, 1, 2], [0, 3, 1], [1, 3, 2], [2, 3, 0]])
    assert meshes.is_closed_manifold(tetrahedron)
    assert not meshes.is_closed_manifold(np.r_[tetrahedron, tetrahedron + 3])
    assert not meshes.is_closed_manifold(tetrahedron[1:])
