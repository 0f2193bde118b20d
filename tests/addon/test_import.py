import gc
import os
import shutil
import signal
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon import stage
from tests.addon.agent import MODULE
from tests.core.formats.samples import ply_columns, ply_file, random_splats

if TYPE_CHECKING:
    import bpy
    from mathutils import Vector

    import addon
    from addon import session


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


def count_handlers():
    events = [handlers for handlers in bpy.app.handlers if isinstance(handlers, list)]
    return sum(MODULE in handler.__module__ for handlers in events for handler in handlers)


def contents():
    return [data.name for kind in (bpy.data.objects, bpy.data.meshes, bpy.data.images) for data in kind]


def landing():
    """Return where the stored point (1, 2, 3) is in the world."""
    return tuple(bpy.context.object.matrix_world @ Vector((1, 2, 3)))


def test_scan_arrives_upright_and_selected_without_numba_in_blender(blender, ball):
    assert blender.import_scan(str(ball)) == "ball é"
    assert blender.run(lambda: [obj.name for obj in bpy.context.selected_objects]) == ["ball é"]
    assert blender.run(landing) == pytest.approx((1, 3, -2))
    assert blender.run(lambda: tuple(bpy.context.object.dimensions)) == pytest.approx((2, 2, 2), abs=0.05)
    assert not blender.run(lambda: "numba" in sys.modules)


@pytest.mark.parametrize(("up", "wanted"), [("+Y", (2, -6, 4)), ("+Z", (2, 4, 6)), ("-X", (6, 4, -2))])
def test_up_axis_and_scale_live_in_the_matrix_and_are_not_remembered(blender, ball, up, wanted):
    blender.import_scan(str(ball), up=up, scale=2)
    assert blender.run(landing) == pytest.approx(wanted, abs=1e-5)
    assert blender.run(lambda: max(vertex.co.x for vertex in bpy.context.object.data.vertices)) == pytest.approx(
        1, abs=1e-3
    )
    blender.import_scan(str(ball))
    assert blender.run(landing) == pytest.approx((1, 3, -2))


@pytest.mark.parametrize(("up", "wanted"), [("+Y", (1, 3, 3)), ("+X", (-3, -2, 4))])
def test_one_click_turns_a_scan_over_where_it_stands(blender, ball, up, wanted):
    blender.import_scan(str(ball), up=up)

    @blender.run
    def _():
        bpy.context.object.location.z = 5
        bpy.ops.object.gaussian_splat_turn_over()

    assert blender.run(landing) == pytest.approx(wanted, abs=1e-5)


def test_several_files_at_once_with_dropped_rows_counted(blender, ball, tmp_path):
    columns = ply_columns(random_splats())
    columns["x"][:3] = np.nan
    (tmp_path / "holes.ply").write_bytes(ply_file(columns))
    shutil.copy(ball, tmp_path)
    files = [{"name": "holes.ply"}, {"name": ball.name}]
    told = blender.run(lambda: stage.reports(bpy.ops.import_scene.gaussian_splat, directory=str(tmp_path), files=files))
    assert told == ["Imported 20,037 splats. holes.ply: 3 rows that are not finite were left out."]
    assert blender.run(lambda: sorted(obj.name for obj in bpy.context.selected_objects)) == ["ball é", "holes"]


@pytest.mark.parametrize(("name", "cause"), [("cut.ply", "short"), ("model.ply", "mesh"), ("absent.ply", "No such")])
def test_a_bad_file_gives_one_message_and_leaves_nothing(blender, ball, tmp_path, name, cause):
    (tmp_path / "cut.ply").write_bytes(ball.read_bytes()[:100_000])
    (tmp_path / "model.ply").write_bytes(MESH_PLY)
    before = blender.run(contents)
    [message] = blender.import_scan(str(tmp_path / name)).strip().splitlines()
    assert name in message
    assert cause in message
    assert blender.run(contents) == before


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("name", ["cut.ply", "cut.spz"])
def test_blenders_own_python_lets_go_of_a_refused_file_at_once(blender, tmp_path, name):
    splatlod.write(random_splats(5000), path := tmp_path / name)
    os.truncate(path, path.stat().st_size // 2)

    def is_mapped_after_reading():
        gc.disable()
        try:
            splatlod.read(path)
        except splatlod.SplatFileError:
            pass
        else:
            raise AssertionError("the file was not refused")
        try:
            return str(path) in Path("/proc/self/maps").read_text()
        finally:
            gc.enable()

    assert not blender.run(is_mapped_after_reading)


def test_scan_is_found_after_its_project_moves(blender, ball, tmp_path):
    (tmp_path / "old").mkdir()
    blender.run(lambda: bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "old/shot.blend")))
    blender.import_scan(shutil.copy(ball, tmp_path / "old"))
    blender.run(lambda: bpy.ops.wm.save_mainfile())
    before = blender.picture(tmp_path)
    moved = (tmp_path / "old").rename(tmp_path / "new")
    blender.run(lambda: bpy.ops.wm.open_mainfile(filepath=str(moved / "shot.blend")))
    assert (blender.picture(tmp_path) == before).all()
    blender.run(lambda: stage.remove("ball é"))
    assert abs(blender.picture(tmp_path) - before).max() > 50


def test_a_killed_worker_is_replaced(blender, ball):
    blender.import_scan(str(ball))
    os.kill(blender.worker_pid(), signal.SIGTERM)
    time.sleep(0.5)
    assert blender.import_scan(str(ball)) == "ball é.001"


def test_disabling_leaves_nothing_and_enabling_starts_nothing(blender, ball):
    blender.import_scan(str(ball))
    pid, folder = blender.worker_pid(), Path(blender.run(lambda: str(session.worker().folder)))
    enabled = blender.run(count_handlers)
    assert enabled > 0
    blender.run(lambda: addon.unregister())
    assert blender.run(count_handlers) == 0
    assert not blender.run(lambda: hasattr(bpy.types.Mesh, "splat_lod"))
    assert not folder.exists()
    with pytest.raises(OSError):  # there is no such process
        os.kill(pid, signal.SIGTERM if sys.platform == "win32" else 0)
    blender.run(lambda: addon.register())
    assert blender.run(count_handlers) == enabled
    assert blender.worker_pid() is None


def test_it_works_with_no_entry_in_the_preferences(installed, ball):
    def import_without_entry():
        addons = bpy.context.preferences.addons
        addons.remove(addons[MODULE])
        bpy.ops.import_scene.gaussian_splat(filepath=str(ball))

    assert "Imported 20,000" in installed.run(import_without_entry).stdout


def test_frame_selected_leaves_out_far_floaters(blender, ball, tmp_path):
    splats = splatlod.read(ball)
    splats.positions[:600] *= 50
    splatlod.write(splats, tmp_path / "floaters.ply")
    blender.import_scan(str(tmp_path / "floaters.ply"))
    assert blender.run(lambda: tuple(bpy.context.object.dimensions)) == pytest.approx((2, 2, 2), abs=0.05)


def test_names_that_saved_files_rely_on(blender, ball):
    blender.import_scan(str(ball))
    assert blender.run(lambda: bpy.context.object.data.splat_lod.file.filepath) == str(ball)
    assert blender.run(lambda: bpy.context.object.data.attributes["splat_lod_position"].data_type) == "FLOAT_VECTOR"

    @blender.run
    def _():
        for name in ("mesh", "degree"):
            bpy.context.object.data.splat_lod.property_unset(name)

    assert blender.run(lambda: bpy.context.object.data.splat_lod.mesh) == -1
    assert blender.run(lambda: bpy.context.object.data.splat_lod.degree) == 4
