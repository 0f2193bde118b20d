import numpy as np
import pytest
from splatlod.colour.fitting import fit, of_texture
from splatlod.colour.lookup import multiply_light, to_light

INSET = 0.7 * np.eye(3) + 0.1
COLOURS = np.random.default_rng(0).uniform(0, 1, (2000, 3))


def texture(colours):
    return colours**2


def filmic(light):
    """A view that dulls colours and rolls white off, as AgX does."""
    mixed = light @ INSET
    return np.sqrt(mixed / (mixed + 0.5) * 1.03).clip(max=1)


def test_a_texture_is_interpolated_and_a_gain_multiplies_its_light():
    table = of_texture(texture)
    assert to_light(table, COLOURS) == pytest.approx(COLOURS**2, abs=1e-5)
    assert to_light(table, np.float32([(2, -1, np.nan)])).tolist() == [[1, 0, 0]]
    multiply_light(table, rgba := np.float32([[(0.4, 0.4, 0.4, 0.5)]]), np.float32([[(0.25, 1, 9)]]), None)
    assert rgba[0, 0] == pytest.approx((0.2, 0.4, 0.5, 0.5), abs=1e-3)


def test_a_fitted_view_shows_mild_colours_as_they_are_and_needs_no_negative_light():
    table, mild = fit(filmic, None, texture), 0.3 + 0.1 * COLOURS + 0.4 * COLOURS[:, :1]
    assert 255 * np.abs(filmic(to_light(table, mild)) - mild).mean() < 0.5
    assert to_light(table, COLOURS).min() >= 0


def test_cream_stays_pale():
    [light] = to_light(fit(filmic, None, texture), np.float32([(0.99, 0.97, 0.9)]))
    assert light.min() > 0.5 * light.max()


def test_an_encoding_follows_the_greys_and_decodes_what_it_encodes():
    _, greys, encoding = fit(filmic, None, texture)
    levels = encoding.encode(greys.astype(float))
    assert levels == pytest.approx(np.linspace(0, 1, len(greys)), abs=0.02)
    assert encoding.decode(levels) == pytest.approx(greys, rel=1e-5, abs=1e-9)
