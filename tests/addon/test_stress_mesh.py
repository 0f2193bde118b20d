"""A scan's mesh and its texture outlast undo, reopening and linking, and a job that fails loses nothing."""

import shutil
from typing import TYPE_CHECKING

from tests.addon import stage
from tests.addon.mishaps import kill_worker_while, on_linux
from tests.addon.pictures import reopen, save
from tests.addon.textures import MESH, SCAN, TEXTURED, assert_textured

if TYPE_CHECKING:
    import bpy


def to_mesh(blender, **options):
    """Return what the user is told last."""
    return blender.run(lambda: stage.reports(bpy.ops.object.gaussian_splat_to_mesh, **TEXTURED | options))[-1]


def bake(blender, size=128):
    return blender.run(lambda: stage.reports(bpy.ops.object.gaussian_splat_bake_texture, size=size))[-1]


def contents():
    kinds = bpy.data.objects, bpy.data.meshes, bpy.data.materials, bpy.data.images
    scan = bpy.data.objects[SCAN]
    return [kind.keys() for kind in kinds], scan.visible_get(), scan.hide_render


def link_scan(blender, ball, folder, overridden):
    """Start a file that has the scan from a library, as its active object."""
    blender.import_scan(str(ball))
    library = str(shutil.move(save(blender, folder), folder / "library.blend"))
    blender.reset()

    @blender.run
    def _():
        scan = stage.link_collection(library, "Collection", overridden).objects[SCAN]
        if overridden:
            scan.data.override_create(remap_local_usages=True)
        bpy.context.view_layer.objects.active = scan


def test_a_mesh_and_a_second_texture_are_undone_and_redone(blender, ball):
    blender.import_scan(str(ball))
    blender.run(lambda: bpy.ops.ed.undo_push())
    before = blender.run(contents)
    to_mesh(blender)
    blender.run(lambda: bpy.ops.ed.undo_push())
    bake(blender, 256)
    blender.run(lambda: (bpy.ops.ed.undo_push(), bpy.ops.ed.undo()))
    assert_textured(blender)
    blender.run(lambda: bpy.ops.ed.undo())
    assert blender.run(contents) == before
    for size in 128, 256:
        blender.run(lambda: bpy.ops.ed.redo())
        assert_textured(blender, size=size)


def test_a_file_keeps_only_the_last_texture_and_needs_no_scan_for_it(blender, ball, tmp_path):
    blender.import_scan(str(shutil.copy(ball, tmp_path)))
    to_mesh(blender)
    bake(blender, 256)
    (tmp_path / ball.name).unlink()
    for _ in range(2):  # the first saving drops the old material, and the second its image
        reopen(blender, tmp_path)
    assert blender.run(lambda: sum(bool(image.packed_file) for image in bpy.data.images)) == 1
    assert ball.name in (message := bake(blender)) and "Traceback" not in message
    assert_textured(blender, size=256)


def test_a_linked_scan_is_baked_from_but_needs_an_override_for_a_mesh(blender, ball, tmp_path):
    link_scan(blender, ball, tmp_path, overridden=False)
    assert "library override" in to_mesh(blender)
    blender.run(
        lambda: (bpy.ops.mesh.primitive_ico_sphere_add(calc_uvs=False), bpy.data.objects[SCAN].select_set(True))
    )
    assert bake(blender) == "Baked a texture for Icosphere."
    reopen(blender, tmp_path)
    assert_textured(blender, "Icosphere")


def test_the_mesh_of_an_overridden_scan_is_saved(blender, ball, tmp_path):
    link_scan(blender, ball, tmp_path, overridden=True)
    assert to_mesh(blender) == f"Made {MESH}, of 500 faces."
    reopen(blender, tmp_path)
    assert_textured(blender)
    assert blender.run(lambda: (bpy.data.objects[MESH].visible_get(), bpy.data.objects[MESH].parent.hide_render)) == (
        True,
        True,
    )


def test_the_mesh_is_in_the_scene_although_the_scan_is_also_in_another(blender, ball):
    blender.import_scan(str(ball))

    @blender.run
    def _():
        bpy.data.scenes.new("Other").collection.children.link(first := bpy.data.collections.new("A"))
        first.objects.link(bpy.context.object)

    assert to_mesh(blender, faces=1, use_texture=False) == f"Made {MESH}, of 100 faces."
    assert blender.run(lambda: [collection.name for collection in bpy.context.object.users_collection]) == [
        "Collection"
    ]


@on_linux
def test_a_mesh_that_is_killed_changes_nothing(blender, ball):
    blender.import_scan(str(ball))
    before = blender.run(contents)
    blender.run(kill_worker_while, "Making the mesh")
    assert "stopped unexpectedly" in to_mesh(blender)
    assert blender.run(contents) == before


@on_linux
def test_a_bake_that_is_killed_leaves_the_mesh_to_be_baked_again(blender, ball):
    blender.import_scan(str(ball))
    blender.run(kill_worker_while, "Baking")
    assert to_mesh(blender).startswith("Error: The mesh has no texture. The renderer stopped unexpectedly")
    assert blender.run(lambda: (bpy.context.object.name, bpy.context.mode)) == (MESH, "OBJECT")
    bake(blender)
    assert_textured(blender)
