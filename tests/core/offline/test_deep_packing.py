import numpy as np
import pytest
from splatlod.offline import deep_image as layout
from splatlod.offline.deep_image import DeepImage
from splatlod.offline.deep_packing import pack
from splatlod.offline.render_border import RenderBorder

WIDTH, HEIGHT = 50, 70


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(slice(0, HEIGHT), slice(0, WIDTH)), (slice(5, 69), slice(9, WIDTH))])
def test_each_layer_becomes_its_colour_and_a_ramp_in_depth(rows, columns, cropped):
    layers = np.random.default_rng(0).uniform(0.05, 0.3, (3, HEIGHT, WIDTH, 6)).astype(np.float32)
    deep = DeepImage(layers, np.zeros((HEIGHT, WIDTH, layout.FIRST_MASK), np.float32))
    border = RenderBorder((WIDTH, HEIGHT), rows, columns, cropped)
    pack(deep, None, border, 99.0, images := np.full((layout.GAIN, *border.shape), 7, np.float32))

    upright = images[:, ::-1] if cropped else images[:, ::-1][:, rows, columns]
    alphas, depths, deviations = (np.moveaxis(layers[:, rows, columns, plane], 0, -1) for plane in (3, 4, 5))
    assert np.array_equal(upright[:3], layers[:, rows, columns, :4])
    starts, widths = upright[layout.STARTS, ..., :3], 1 / upright[layout.SLOPES, ..., :3]
    assert starts + widths / 2 == pytest.approx(depths, abs=1e-6)
    assert widths / 12**0.5 == pytest.approx(deviations, abs=1e-6)  # of a uniform distribution
    image, channel = layout.TRANSMITTANCE
    assert upright[image, ..., channel] == pytest.approx(1 - alphas.sum(axis=-1), abs=1e-6)
    assert np.count_nonzero(images[0]) == upright[0].size  # nothing is left outside the border
