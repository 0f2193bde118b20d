import pytest
from splatlod.splats import concatenate

from tests.core.formats.samples import assert_same, ksplat_file, random_splats


@pytest.mark.parametrize(("level", "error", "rest"), [(0, 1e-6, 1e-6), (1, 6e-4, 3e-4), (2, 6e-4, 4e-3)])
def test_sections_of_different_degrees_are_joined(opened, level, error, rest):
    sections = [random_splats(9, degree=2), random_splats(7, degree=0, seed=1), random_splats(5, degree=1, seed=2)]
    splats = opened("a.ksplat", ksplat_file(sections, level))
    assert_same(splats, concatenate(sections), error, error, error, opacity=0.002, dc=0.007, rest=rest)


def test_a_later_version_is_refused(refusal):
    assert "version 1" in refusal("a.ksplat", b"\x01" + ksplat_file([random_splats()], 0)[1:])
