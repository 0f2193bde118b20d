import os
import shutil
import signal
import time
from pathlib import Path

import pytest

HANDLERS = "sum(MODULE in f.__module__ for h in bpy.app.handlers if isinstance(h, list) for f in h)"
CONTENTS = "[data.name for kind in (objects, bpy.data.meshes, bpy.data.images) for data in kind]"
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
    assert blender.get("tuple(bpy.context.object.matrix_world @ Vector((1, 2, 3)))") == pytest.approx((1, 3, -2))
    assert blender.get("tuple(bpy.context.object.dimensions)") == pytest.approx((2, 2, 2), abs=0.05)
    assert not blender.get("'numba' in sys.modules")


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


def test_names_that_saved_files_rely_on(blender, ball):
    blender.import_scan(str(ball))
    assert blender.get("bpy.context.object.data.splat_lod.file.filepath") == str(ball)
    assert blender.get("bpy.context.object.data.attributes['splat_lod_position'].data_type") == "FLOAT_VECTOR"
