"""The backward pass, against finite differences of the plain painter."""

from dataclasses import replace

import numpy as np
import pytest
from splatlod.fitting import parameters as layout
from splatlod.fitting.frame import Renderer, as_target, frustum, grid_of
from splatlod.fitting.parameters import Parameters
from splatlod.fitting.tiles import ALPHA_WEIGHT, SMOOTH
from splatlod.maths.quaternions import rotation_matrices
from splatlod.runtime.simd import LANES

from tests.core.scenes import cloud, front, joined, make, oblique, paint, wall

SIZE = 90, 70  # over one tile, and no multiple of a strip


def few(seed, degree):
    splats = cloud(seed, 9, degree)
    scales = np.random.default_rng(seed).uniform(0.08, 0.4, (9, 3)) * (1, 1, 0.3)
    splats = replace(splats, scales=scales.astype("f4"), opacities=0.15 + 0.7 * splats.opacities)
    return replace(splats, sh=splats.sh * np.float32([0.5, *[0.1] * (splats.sh.shape[1] - 1)])[:, None])


def loss(splats, camera, grid, target, drawn):
    picture = paint(splats, camera, "antialiased" if splats.antialiased else "classic", drawn=drawn)[..., :4]
    error = abs(picture - target)[grid.y :: grid.stride, grid.x :: grid.stride]
    rounded = np.where(error < SMOOTH, error**2 / (2 * SMOOTH), error - SMOOTH / 2)
    return (rounded * (1, 1, 1, ALPHA_WEIGHT)).sum()


def nudged(splats, row, plane, step):
    """The splats, with one parameter changed. Positions and turns are in the splat's own axes."""
    positions, scales, rotations, opacities, sh = (array.astype(float) for array in splats.arrays)
    if plane < 3:
        positions[row] += step * rotation_matrices(splats.rotations)[row, :, plane]
    elif plane < 6:
        scales[row, plane - 3] += step
    elif plane < 9:
        (w, *vector), turn = rotations[row], np.eye(3)[plane - 6] * np.sin(step / 2)
        rotations[row] = np.cos(step / 2) * rotations[row] + (-turn @ vector, *(w * turn + np.cross(vector, turn)))
    elif plane == 10:
        opacities[row] += step
    else:
        sh[row].flat[plane - 11] += step
    return splats.with_arrays(positions, scales, rotations, opacities, sh)


def gradients(splats, camera, grid, target):
    """A row for each splat, with a column for each plane of a packet."""
    parameters = Parameters(splats)
    renderer, packets = Renderer(parameters, splats.antialiased), np.zeros_like(parameters.packets)
    renderer.draw(camera, grid, parameters.in_view(frustum(camera)), as_target(target.astype("f4")))
    renderer.gradients(packets.__setitem__)
    return parameters.in_order(np.hstack(packets.reshape(len(packets), -1, LANES)).T)


@pytest.mark.parametrize(
    ("camera", "degree", "antialiased", "stride"),
    [
        (oblique(SIZE), 0, False, 1),
        (front(SIZE, 1.8, shift=(0.1, 0.05)), 0, False, 2),  # some splats lie far outside the frame
        (oblique((24, 18)), 0, True, 1),  # where the filter counts
        (oblique(SIZE, ortho_height=3), 3, False, 1),
    ],
)
def test_gradients_are_the_finite_differences(camera, degree, antialiased, stride):
    splats, grid = replace(few(1, degree), antialiased=antialiased), grid_of(camera, stride, 1)
    target = np.round(255 * (0.05 + 0.9 * paint(few(2, 0), camera)[..., :4])) / 255
    ours, drawn = gradients(splats, camera, grid, target), {}

    def slope(row, plane, step=1e-6):
        ends = [loss(nudged(splats, row, plane, side), camera, grid, target, drawn) for side in (step, -step)]
        return (ends[0] - ends[1]) / (2 * step)

    kinds = {"position": [0, 1, 2], "scale": [3, 4, 5], "rotation": [6, 7, 8], "opacity": [10]}
    for kind, planes in {**kinds, "colour": range(11, ours.shape[1], 5 if degree else 1)}.items():
        theirs = np.array([[slope(row, plane) for plane in planes] for row in range(len(splats))])
        apart = np.linalg.norm(ours[:, planes] - theirs) / np.linalg.norm(theirs)
        print(kind, round(apart, 4))
        assert apart < 0.03, kind  # our falloff is a polynomial, up to 0.002 from the painter's


def test_a_splat_fills_the_samples_that_it_shows_in():
    camera, splats = front(SIZE), joined(make([(0, 0, -0.5), (0, 0, 0.5), (9, 0, 0)], 0.1), wall(24), wall(24, 0.01))
    filled = gradients(splats, camera, grid_of(camera, 1, 0), np.zeros((*SIZE[::-1], 4)))[:, layout.SHOWN // LANES]
    assert filled[0] == pytest.approx(paint(splats[:1], camera)[..., 3].sum(), rel=0.02)
    assert filled[1] < 0.01 * filled[0]
    assert filled[2] == 0
    assert filled.sum() == pytest.approx(paint(splats, camera)[..., 3].sum(), rel=0.02)
