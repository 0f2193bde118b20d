"""Files that released versions saved must open whole. keep.py makes them."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest
import zstandard
from PIL import Image

from tests.addon.stage import assign

if TYPE_CHECKING:
    import bpy

    from addon.data import edit_settings, passes
    from tests.addon import keep


KEPT = sorted(Path(__file__).with_name("kept").iterdir())


def values_of(folder):
    return json.loads((folder / "values.json").read_text())


@pytest.fixture(params=KEPT, ids=lambda folder: folder.name)
def opened(request, blender):
    path = str(request.param / "scene.blend")
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=path))
    return request.param


def test_every_value_is_as_it_was_saved(blender, opened):
    now = blender.run(lambda: keep.values())
    for name, saved in values_of(opened).items():
        assert now.get(name) == [[owner, pytest.approx(value)] for owner, value in saved], name


def test_the_picture_is_as_it_was(blender, opened, tmp_path):
    blender.run(lambda: assign(bpy.context.scene.splat_lod_render, use_light=False, use_shadows=False))  # as in 0.1.0
    apart = abs(blender.picture(tmp_path) - np.asarray(Image.open(opened / "picture.png")))[..., :3].max(axis=2)
    worst = apart.reshape(-1, 4, apart.shape[1] // 4, 4).mean(axis=(1, 3)).max()
    print(f"{worst:.1f} levels in the worst block")
    assert worst < 5


def test_the_proxy_and_the_passes_are_still_known(blender, opened):
    assert blender.run(lambda: [obj.name for obj in bpy.data.objects if obj.get(edit_settings.PROXY)]) == ["wall proxy"]
    assert blender.run(lambda: len(passes.scan_passes(bpy.context.scene.view_layers[0]))) == 5


@pytest.mark.slow
def test_a_scan_light_world_does_not_light_the_scene_a_second_time(blender, tmp_path):
    path = str(KEPT[0] / "scene.blend")
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=path))
    before, kept = blender.snapshot(), blender.picture(tmp_path)
    assert before["world"][0] == "Scan Light"
    assert blender.snapshot() == before
    blender.run(lambda: assign(bpy.context.scene, world=bpy.data.worlds["World"]))
    assert np.abs(kept - blender.picture(tmp_path)).mean() < 0.05


def test_some_kept_file_uses_each_stored_property(blender):
    """A new setting needs a line in keep.py, and a file made with it."""
    kept, defaults = [values_of(folder) for folder in KEPT], blender.run(lambda: keep.declared())
    used = {name for held in kept for name in held if any(v != pytest.approx(defaults[name]) for _, v in held[name])}
    assert defaults.keys() - used == set()


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: folder.name)
def test_a_kept_file_names_no_folder_of_its_makers_machine(folder):
    with zstandard.open(folder / "scene.blend") as blend:
        contents = blend.read() + (folder / "picture.png").read_bytes()
    assert b"splat_edit" in contents
    assert not re.findall(rb"/(?:root|home|Users|tmp/\w|var/)[ -~]*|[A-Z]:\\Users[ -~]*", contents)
