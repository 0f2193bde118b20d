"""The light that scans give under each view transform."""

from itertools import product
from typing import TYPE_CHECKING

import numpy as np
import OpenEXR
import pytest

from tests.addon import sets
from tests.addon.pictures import decoded, error, expected, shoot, written
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy

CREAM, ACES = (0.97, 0.95, 0.9), "ocio://studio-config-latest"
VIEWS = [
    *(("sRGB", view) for view in ("Standard", "AgX", "Filmic", "Khronos PBR Neutral", "ACES 1.3", "ACES 2.0")),
    ("Display P3", "AgX"),
    ("Rec.2020", "AgX"),
    *(("Rec.2100-PQ", view) for view in ("AgX - SDR", "AgX - HDR 1000 nits", "ACES 2.0 - HDR 1000 nits")),
    ("Rec.2100-HLG", "ACES 1.3 - SDR"),
]


@pytest.fixture(scope="module")
def chart(tmp_path_factory):
    """Every corner of the colour cube and the colours between, below a patch of cream and one of brick."""
    colours = np.array(list(product((0, 0.3, 0.9, 1), repeat=3)))
    places = [(0.3 * (number % 16) - 2.25, 0, -0.3 * (number // 16) - 0.4) for number in range(len(colours))]
    splats = make([*places, *[(-1, 0, 1), (1, 0, 1)] * 8], 0.09, [*colours, *[CREAM, (0.6, 0.4, 0.3)] * 8], 1.0)
    return written(splats, tmp_path_factory.mktemp("chart"))


def choose(display, view):
    scene = bpy.context.scene
    try:
        scene.display_settings.display_device, scene.view_settings.view_transform = display, view
    except TypeError:
        return False
    return True


def check_view(blender, chart, folder, display, view, plain):
    """The light is sound, and the picture is that of the display's plain view."""
    assert blender.run(choose, display, plain)
    captured = blender.picture(folder)
    assert blender.run(choose, display, view)
    picture = blender.picture(folder)
    blender.run(sets.use_format, "OPEN_EXR")
    blender.run(lambda: bpy.data.images["Render Result"].save_render(str(folder / "light.exr")))
    light = OpenEXR.File(str(folder / "light.exr")).channels()["RGBA"].pixels[..., :3]
    cream, brick = np.s_[36, 76], np.s_[36, 164]
    assert light.min() >= 0
    assert light[cream] / light[cream].max() == pytest.approx(decoded(np.multiply(CREAM, 255)) / 0.933, abs=0.35)
    assert picture[brick] == pytest.approx(captured[brick], abs=1.5)
    assert picture[cream][1] == pytest.approx(captured[cream][1], abs=3)  # it gives up some of its tint


@pytest.mark.parametrize(("display", "view"), VIEWS)
def test_a_scan_gives_sound_light_under_each_view(blender, chart, tmp_path, display, view):
    shoot(blender, "CYCLES", chart)
    if not blender.run(choose, display, view):
        pytest.skip("this Blender lacks the view")
    check_view(blender, chart, tmp_path, display, view, "Standard")


def test_a_scan_renders_under_the_aces_studio_configuration(installed, blender, chart, ball, tmp_path):
    if blender.run(lambda: bpy.app.ocio.version < (2, 2)):
        pytest.skip("this OpenColorIO has no built-in configurations")
    with installed.start("-b", OCIO=ACES) as studio:
        for scan in (ball, chart):
            studio.reset()
            studio.run(sets.colour_world, (0, 0, 0))
            studio.aim((0, -5, 0), (0, 0, 0), 0.7)
            studio.import_scan(str(scan))
            display, view = studio.run(
                lambda: (
                    bpy.context.scene.display_settings.display_device,
                    bpy.context.scene.view_settings.view_transform,
                )
            )
            assert view.startswith("ACES")
            if scan == ball:
                assert error(studio.picture(tmp_path), expected(ball)) < 1.5
        check_view(studio, chart, tmp_path, display, view, "Un-tone-mapped")
