"""What an import from the menu, or by dropping, does beyond a script's."""

from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod
from splatlod.maths.transforms import transform
from splatlod.splats import upright

from tests.addon import stage
from tests.addon.stage import assign
from tests.addon.window import drop, until
from tests.core.formats.samples import ply_columns, ply_file
from tests.core.shapes import hall, heap, park, stored

if TYPE_CHECKING:
    import bpy


@pytest.fixture
def saved(tmp_path):
    """Write a PLY that has no comments."""

    def save(splats):
        (path := tmp_path / "scan.ply").write_bytes(ply_file(ply_columns(splats)))
        return path

    return save


def dropped(screen, path):
    assert drop(screen.blender, path, keep_view=False) == {"RUNNING_MODAL"}
    assert until(lambda: screen.blender.run(lambda: "scan" in bpy.data.objects))
    return screen.at_rest()


def matrix(blender, name="scan"):
    return np.array(blender.run(stage.matrix_of, name))


def assert_framed(screen, splats):
    """The scan lies within the viewport, and nearly reaches one of its sides."""
    world = transform(splats, matrix(screen.blender)).positions
    assert 0.7 < abs(2 * screen.pixels_of(world) / screen.size - 1).max() < 1
    assert (screen.at_rest().max(axis=2) > 30).mean() > 0.05


def view(blender):
    blender.redraw()
    return np.array(blender.run(stage.region, 0)[1])


def with_startup_cube():
    bpy.ops.mesh.primitive_cube_add()
    bpy.context.object.data.materials.append(bpy.data.materials["Material"])


def cube_shows():
    return bpy.data.objects["Cube"].visible_get(), not bpy.data.objects["Cube"].hide_render


@pytest.mark.parametrize(("options", "up"), [({}, "-Y"), ({"up": "GUESS"}, "+Z")])
def test_a_script_gets_the_guess_only_if_it_asks(blender, saved, options, up):
    blender.import_scan(str(saved(park())), **options)
    np.testing.assert_allclose(matrix(blender), upright(up), atol=1e-6)


def test_a_scan_that_was_exported_on_its_side_comes_back_so(blender, saved, tmp_path):
    blender.import_scan(str(saved(park())))
    target = str(tmp_path / "out.ply")
    blender.run(lambda: bpy.ops.export_scene.gaussian_splat(filepath=target))
    blender.import_scan(target, up="GUESS")
    np.testing.assert_allclose(matrix(blender, "out"), upright("-Y"), atol=1e-6)


def test_map_coordinates_without_a_header_are_guessed_to_have_z_up(blender, tmp_path):
    splatlod.write(transform(heap(), np.c_[np.eye(4, 3), (512_000, 5_400_000, 300, 1)]), path := tmp_path / "scan.ply")
    blender.import_scan(str(path), up="GUESS")
    np.testing.assert_allclose(matrix(blender)[:3, :3], np.eye(3), atol=1e-6)


def test_a_script_leaves_the_view_and_the_cube(screen, saved):
    blender = screen.blender
    blender.run(with_startup_cube)
    before = view(blender)
    blender.import_scan(str(saved(heap())))
    np.testing.assert_array_equal(view(blender), before)
    assert blender.run(cube_shows) == (True, True)


def test_a_dropped_scan_is_upright_and_framed_and_can_be_redone(screen, saved):
    blender, splats = screen.blender, stored(heap(0.05), "+Y")
    blender.run(with_startup_cube)
    blender.run(lambda: bpy.ops.ed.undo_push())
    dropped(screen, saved(splats))
    np.testing.assert_allclose(matrix(blender), upright("+Y"), atol=1e-6)
    assert_framed(screen, splats)
    assert blender.run(cube_shows) == (False, False)

    @blender.run
    def _():
        assign(bpy.context.active_operator.properties, up="+X", scale=9000)
        bpy.ops.ed.undo_redo()

    assert blender.run(lambda: sorted(bpy.data.objects.keys())) == ["Camera", "Cube", "Light", "scan"]
    np.testing.assert_allclose(matrix(blender)[:3, :3] / 9000, upright("+X")[:3, :3], atol=1e-6)
    blender.redraw()
    assert_framed(screen, splats)
    assert blender.run(cube_shows) == (True, True)  # it no longer covers anything


def test_a_cube_that_the_user_has_changed_stays(screen, saved):
    screen.blender.run(with_startup_cube)
    screen.blender.run(lambda: assign(bpy.context.object.data.vertices[0].co, x=-1.1))
    dropped(screen, saved(stored(heap(), "-Y")))
    assert screen.blender.run(cube_shows) == (True, True)


def test_a_dropped_room_is_seen_from_inside(screen, saved):
    picture = dropped(screen, saved(stored(hall(), "-Y")))
    assert (abs(np.linalg.inv(view(screen.blender))[:3, 3] - (0, 0, 1.4)) < (8, 5, 1)).all()
    assert (picture.max(axis=2) > 30).mean() > 0.9


@pytest.mark.parametrize("locked", [False, True])
def test_the_camera_never_moves(screen, saved, locked):
    blender = screen.blender
    blender.run(lambda: assign(bpy.context.space_data, lock_camera=locked))
    blender.run(lambda: assign(bpy.context.region_data, view_perspective="CAMERA"))
    before = matrix(blender, "Camera")
    dropped(screen, saved(stored(heap(), "-Y")))
    perspective = blender.run(lambda: bpy.context.region_data.view_perspective)
    blender.run(lambda: assign(bpy.context.space_data, lock_camera=False))
    assert perspective == ("CAMERA" if locked else "PERSP")
    np.testing.assert_array_equal(matrix(blender, "Camera"), before)
