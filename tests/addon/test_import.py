import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import pytest
import splatlod

from tests.core.formats.samples import ply_columns, ply_file, random_splats

HANDLERS = "sum(MODULE in f.__module__ for h in bpy.app.handlers if isinstance(h, list) for f in h)"
CONTENTS = "[data.name for kind in (objects, bpy.data.meshes, bpy.data.images) for data in kind]"
LANDING = "tuple(bpy.context.object.matrix_world @ Vector((1, 2, 3)))"
MESH_PLY = b"""ply
format ascii 1.0
element vertex 3
property float x
property float y
property float z
element face 1
property list uchar int vertex_indices
end_header
0 0 0
1 0 0
0 1 0
3 0 1 2
"""


def test_scan_arrives_upright_and_selected_without_numba_in_blender(blender, ball):
    assert blender.import_scan(str(ball)) == "ball é"
    assert blender.get("[o.name for o in bpy.context.selected_objects]") == ["ball é"]
    assert blender.get(LANDING) == pytest.approx((1, 3, -2))
    assert blender.get("tuple(bpy.context.object.dimensions)") == pytest.approx((2, 2, 2), abs=0.05)
    assert not blender.get("'numba' in sys.modules")


@pytest.mark.parametrize(("up", "wanted"), [("+Y", (2, -6, 4)), ("+Z", (2, 4, 6)), ("-X", (6, 4, -2))])
def test_up_axis_and_scale_live_in_the_matrix_and_are_not_remembered(blender, ball, up, wanted):
    blender.import_scan(str(ball), up=up, scale=2)
    assert blender.get(LANDING) == pytest.approx(wanted, abs=1e-5)
    assert blender.get("bpy.context.object.data.vertices[0].co.length") == pytest.approx(1, abs=1e-3)
    blender.import_scan(str(ball))
    assert blender.get(LANDING) == pytest.approx((1, 3, -2))


@pytest.mark.parametrize(("up", "wanted"), [("+Y", (1, 3, 3)), ("+X", (-3, -2, 4))])
def test_one_click_turns_a_scan_over_where_it_stands(blender, ball, up, wanted):
    blender.import_scan(str(ball), up=up)
    blender.do("bpy.context.object.location.z = 5", "bpy.ops.object.gaussian_splat_turn_over()")
    assert blender.get(LANDING) == pytest.approx(wanted, abs=1e-5)


def test_several_files_at_once_with_dropped_rows_counted(blender, ball, tmp_path):
    columns = ply_columns(random_splats())
    columns["x"][:3] = np.nan
    (tmp_path / "holes.ply").write_bytes(ply_file(columns))
    shutil.copy(ball, tmp_path)
    told = blender.reports("import", directory=str(tmp_path), files=[{"name": "holes.ply"}, {"name": ball.name}])
    assert told == ["Imported 20,037 splats. holes.ply: 3 rows that are not finite were left out."]
    assert blender.get("sorted(o.name for o in bpy.context.selected_objects)") == ["ball é", "holes"]


@pytest.mark.parametrize(("name", "cause"), [("cut.ply", "short"), ("model.ply", "mesh"), ("absent.ply", "No such")])
def test_a_bad_file_gives_one_message_and_leaves_nothing(blender, ball, tmp_path, name, cause):
    (tmp_path / "cut.ply").write_bytes(ball.read_bytes()[:100_000])
    (tmp_path / "model.ply").write_bytes(MESH_PLY)
    before = blender.get(CONTENTS)
    [message] = blender.import_scan(str(tmp_path / name)).strip().splitlines()
    assert name in message
    assert cause in message
    assert blender.get(CONTENTS) == before


def test_scan_is_found_after_its_project_moves(blender, ball, tmp_path):
    (tmp_path / "old").mkdir()
    blender.do(f"bpy.ops.wm.save_as_mainfile(filepath={str(tmp_path / 'old/shot.blend')!r})")
    blender.import_scan(shutil.copy(ball, tmp_path / "old"))
    blender.do("bpy.ops.wm.save_mainfile()")
    before = blender.picture(tmp_path)
    blender.do(
        f"bpy.ops.wm.open_mainfile(filepath={str((tmp_path / 'old').rename(tmp_path / 'new') / 'shot.blend')!r})"
    )
    assert (blender.picture(tmp_path) == before).all()
    blender.do("objects.remove(objects['ball é'])")
    assert abs(blender.picture(tmp_path) - before).max() > 50


def test_a_killed_worker_is_replaced(blender, ball):
    blender.import_scan(str(ball))
    os.kill(blender.worker_pid(), signal.SIGKILL)
    time.sleep(0.5)
    assert blender.import_scan(str(ball)) == "ball é.001"


def test_disabling_leaves_nothing_and_enabling_starts_nothing(blender, ball):
    blender.import_scan(str(ball))
    pid, folder = blender.worker_pid(), Path(blender.get("str(addon.session.worker().folder)"))
    enabled = blender.get(HANDLERS)
    assert enabled > 0
    blender.do("addon.unregister()")
    assert blender.get(HANDLERS) == 0
    assert not blender.get("hasattr(bpy.types.Mesh, 'splat_lod')")
    assert not folder.exists()
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    blender.do("addon.register()")
    assert blender.get(HANDLERS) == enabled
    assert blender.worker_pid() is None


def test_it_works_with_no_entry_in_the_preferences(installed, ball):
    forget = "addons = bpy.context.preferences.addons; addons.remove(addons['bl_ext.user_default.splat_lod'])"
    script = f"import bpy; {forget}; bpy.ops.import_scene.gaussian_splat(filepath={str(ball)!r})"
    assert "Imported 20,000" in installed.run("--python-expr", script).stdout


def test_frame_selected_leaves_out_far_floaters(blender, ball, tmp_path):
    splats = splatlod.read(ball)
    splats.positions[:600] *= 50
    splatlod.write(splats, tmp_path / "floaters.ply")
    blender.import_scan(str(tmp_path / "floaters.ply"))
    assert blender.get("tuple(bpy.context.object.dimensions)") == pytest.approx((2, 2, 2), abs=0.05)


def test_names_that_saved_files_rely_on(blender, ball):
    blender.import_scan(str(ball))
    assert blender.get("bpy.context.object.data.splat_lod.file.filepath") == str(ball)
    assert blender.get("bpy.context.object.data.attributes['splat_lod_position'].data_type") == "FLOAT_VECTOR"
    blender.do("for name in ('mesh', 'degree'): bpy.context.object.data.splat_lod.property_unset(name)")
    assert blender.get("[getattr(bpy.context.object.data.splat_lod, name) for name in ('mesh', 'degree')]") == [-1, 4]
