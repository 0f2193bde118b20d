import numpy as np
import pytest
from splatlod.formats.sog import palette
from splatlod.formats.sog.codebook import codebook, nearest_codes
from splatlod.maths.morton import morton_order


def test_the_codebook_is_near_the_best_possible_for_a_bell_curve():
    values = np.random.default_rng(0).normal(size=200_000).astype(np.float32)
    codes = codebook(values)
    least = 3**0.5 * np.pi / 2 / 256**2  # the Panter-Dite limit of the mean squared error
    assert np.mean((codes[nearest_codes(values, codes)] - values) ** 2) < 1.1 * least


@pytest.mark.parametrize("outlier", [0, 1e6])
def test_each_value_gets_its_nearest_code(outlier):
    values = np.append(np.random.default_rng(0).standard_cauchy(9999), outlier).astype(np.float32).reshape(-1, 4)
    codes = codebook(values)
    assert (abs(codes[nearest_codes(values, codes)] - values) <= abs(codes - values[..., None]).min(axis=2)).all()


def test_few_distinct_values_stay_exact_however_rare():
    values = np.resize(np.float32([0, 0, 2, 2]), 2**19)
    values[1] = 1
    assert 1 in codebook(values)


@pytest.mark.parametrize("zeros", [(0.0, -0.0), (-0.0, 0.0), (-0.0, -0.0)])
def test_the_codebook_is_the_same_whichever_zero_a_sort_puts_first(zeros):
    codes = codebook(np.resize(np.float32([*zeros, 1]), 3000))
    assert codes.tobytes() == np.array([0.0] + [1.0] * 255).tobytes()


@pytest.mark.parametrize("fan_out", [512, 16])
def test_the_palette_is_within_a_tenth_of_plain_k_means(monkeypatch, fan_out):
    monkeypatch.setattr(palette, "_FAN_OUT", fan_out)
    random = np.random.default_rng(0)
    points = (random.normal(size=(2048, 9)) * random.lognormal(0, 0.5, (2048, 1))).astype(np.float32)
    plain = points[:256]
    for _ in range(10):
        nearest = (points @ plain.T - np.square(plain).sum(axis=1) / 2).argmax(axis=1)
        plain = np.array([points[nearest == label].mean(axis=0) for label in np.unique(nearest)])
    plain_error = np.square(points[:, None] - plain).sum(axis=2).min(axis=1).mean()
    centres, labels = palette.palette(points, 256)
    assert len(centres) <= 256
    assert np.square(points - centres[labels]).sum(axis=1).mean() < 1.1**2 * plain_error


def test_a_far_outlier_does_not_spoil_the_spatial_order():
    positions = np.random.default_rng(0).uniform(size=(4000, 3)).astype(np.float32)
    positions[0] = 1e9
    order = morton_order(positions)
    assert np.median(np.linalg.norm(np.diff(positions[order], axis=0), axis=1)) < 0.1  # 0.66 when unsorted
