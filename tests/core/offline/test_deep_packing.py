import numpy as np
import pytest
from splatlod.colour.fitting import of_texture
from splatlod.offline import deep_image as layout
from splatlod.offline.deep_image import DeepImage
from splatlod.offline.deep_packing import encode, pack
from splatlod.offline.render_border import RenderBorder

WIDTH, HEIGHT = 50, 70
NAMES = (*layout.LAYERS, layout.STARTS, layout.SLOPES, layout.MATTES, layout.WHOLE)


def random_layers():
    return np.random.default_rng(0).uniform(0.05, 0.3, (3, HEIGHT, WIDTH, 6)).astype(np.float32)


def deep_image(layers):
    return DeepImage(layers[..., :4].sum(axis=0), np.zeros((HEIGHT, WIDTH, layout.FIRST_MASK), np.float32), layers)


@pytest.mark.parametrize("cropped", [False, True])
@pytest.mark.parametrize(("rows", "columns"), [(slice(0, HEIGHT), slice(0, WIDTH)), (slice(5, 69), slice(9, WIDTH))])
def test_each_layer_becomes_its_colour_and_a_ramp_in_depth(rows, columns, cropped):
    layers, border = random_layers(), RenderBorder((WIDTH, HEIGHT), rows, columns, cropped)
    deep = deep_image(layers)
    with border.filling(images := np.full((len(NAMES), *border.shape), 7, np.float32)) as frames:
        pack(deep, 99.0, dict(zip(NAMES, frames, strict=True)), None)

    *colours, starts, slopes, mattes, whole = images[:, ::-1] if cropped else images[:, ::-1][:, rows, columns]
    alphas, depths, deviations = (np.moveaxis(layers[:, rows, columns, plane], 0, -1) for plane in (3, 4, 5))
    assert np.array_equal(colours, layers[:, rows, columns, :4])
    assert whole == pytest.approx(sum(colours), abs=1e-6)
    widths = 1 / slopes[..., :3]
    assert starts[..., :3] + widths / 2 == pytest.approx(depths, abs=1e-6)
    assert widths / 12**0.5 == pytest.approx(deviations, abs=1e-6)  # of a uniform distribution
    assert mattes[..., layout.TRANSMITTANCE[1]] == pytest.approx(1 - alphas.sum(axis=-1), abs=1e-6)
    assert np.count_nonzero(images[0]) == whole.size  # nothing is left outside the border


def test_encoded_layers_add_up_to_the_light_of_their_colour():
    table, layers = of_texture(lambda colours: colours**3), random_layers()
    light = layers[..., :3].sum(axis=0) ** 3
    encode(deep_image(layers), table, None)
    assert table.encoding.decode(layers[..., :3].sum(axis=0)) == pytest.approx(light, rel=1e-3)
