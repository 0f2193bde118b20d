"""Scans through Blender's handling of objects and files. Exporting shows where their splats are."""

import shutil
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod

from tests.addon.stage import assign
from tests.core.formats.samples import GltfFile, random_splats

if TYPE_CHECKING:
    import bpy

    from addon.data import preferences, scan_files, scans, temp_folder


def positions(blender, folder):
    told = blender.export(str(folder / "seen.ply"))
    assert told[0].startswith("Exported"), told
    return np.sort(splatlod.read(folder / "seen.ply").positions, axis=0)


def save_and_open(blender, path):
    path.parent.mkdir(exist_ok=True)

    @blender.run
    def _():
        bpy.ops.wm.save_as_mainfile(filepath=str(path))
        bpy.ops.wm.open_mainfile(filepath=str(path))


def write_scan(kind, folder):
    folder.mkdir()
    splats = random_splats(1000)
    splats.positions[0] = 300  # a floater
    if kind == "gltf":
        file = GltfFile()
        file.mesh(file.primitive(splats))
        file.document["nodes"] = [{"mesh": 0}]
        (folder / "yard.bin").write_bytes(file.binary)
        (folder / "yard.gltf").write_bytes(file.text("yard.bin"))
        return folder / "yard.gltf"
    splatlod.write(splats, whole := folder / "yard.sog")
    if kind == "single":
        return whole
    with zipfile.ZipFile(whole) as archive:
        archive.extractall(folder)
    whole.unlink()
    return folder / "meta.json"


@pytest.mark.parametrize(
    "packing",
    [
        lambda: bpy.ops.file.pack_all(),
        lambda: assign(bpy.data, use_autopack=True),
    ],
    ids=["now", "on saving"],
)
@pytest.mark.parametrize("kind", ["single", "loose", "gltf"])
def test_a_packed_scan_needs_none_of_its_files_and_unpacks_whole(blender, tmp_path, kind, packing):
    blender.import_scan(str(write_scan(kind, tmp_path / "source")))
    before = positions(blender, tmp_path)
    blender.run(packing)
    save_and_open(blender, tmp_path / "shot" / "shot.blend")
    shutil.rmtree(tmp_path / "source")
    np.testing.assert_array_equal(positions(blender, tmp_path), before)
    blender.run(lambda: bpy.ops.file.unpack_all(method="WRITE_LOCAL"))
    assert not blender.run(lambda: bool(bpy.context.object.data.splat_lod.file.packed_file))
    np.testing.assert_array_equal(positions(blender, tmp_path), before)


def test_asking_for_a_packed_scans_source_writes_no_file(blender, tmp_path):
    """Panels ask as they are drawn, and the file may be of 2 GB."""
    blender.import_scan(str(path := write_scan("single", tmp_path / "source")))
    blender.run(lambda: bpy.ops.file.pack_all())
    contents = path.read_bytes()
    path.unlink()
    folder = Path(blender.run(lambda: str(temp_folder.path())))
    before = set(folder.rglob("*"))
    source = Path(blender.run(lambda: str(scans.source_of(bpy.context.object.data).path)))
    assert not source.exists()
    assert set(folder.rglob("*")) == before
    positions(blender, tmp_path)  # which does need it
    assert source.read_bytes() == contents


@pytest.mark.parametrize("kind", ["loose", "gltf"])
def test_packing_keeps_a_scans_erasures(blender, tmp_path, kind):
    blender.import_scan(str(write_scan(kind, tmp_path / "source")))
    blender.run(lambda: bpy.ops.object.gaussian_splat_remove_floaters())
    assert blender.run(lambda: len(bpy.context.object.data.splat_edit.erasures)) == 1
    before = positions(blender, tmp_path)
    blender.run(lambda: bpy.ops.file.pack_all())
    save_and_open(blender, tmp_path / "shot.blend")
    np.testing.assert_array_equal(positions(blender, tmp_path), before)


def test_a_packed_streamed_scan_has_all_its_chunks(blender, shared, tmp_path):
    folder = shutil.copytree(shared / "scans/playbot", tmp_path / "playbot", copy_function=shutil.copyfile)
    blender.import_scan(str(folder / "lod-meta.json"))
    blender.run(lambda: bpy.ops.file.pack_all())
    save_and_open(blender, tmp_path / "shot.blend")
    blender.run(lambda: bpy.ops.file.unpack_all(method="WRITE_LOCAL"))
    assert len(splatlod.read(tmp_path / "textures/playbot.packed.sog")) == len(splatlod.read(folder / "lod-meta.json"))


def test_a_missing_scan_keeps_its_settings_and_is_found(blender, tmp_path):
    path = write_scan("single", tmp_path / "source")
    blender.import_scan(str(path), degree=1)

    @blender.run
    def _():
        bpy.context.object.splat_lod.finest_level = 2
        bpy.context.scene.splat_lod.budget = 1234

    before = positions(blender, tmp_path)
    (tmp_path / "source").rename(tmp_path / "moved")
    save_and_open(blender, tmp_path / "shot" / "shot.blend")
    assert blender.run(lambda: scan_files.is_missing(bpy.context.object.data.splat_lod.file))
    assert blender.run(lambda: bpy.context.object.data.splat_lod.degree) == 1
    assert blender.run(lambda: bpy.context.object.splat_lod.finest_level) == 2
    assert blender.run(lambda: bpy.context.scene.splat_lod.budget) == 1234
    blender.run(lambda: bpy.ops.file.find_missing_files(directory=str(tmp_path)))
    np.testing.assert_array_equal(positions(blender, tmp_path), before)


@pytest.mark.parametrize("link", [False, True])
def test_save_as_elsewhere_then_append_or_link(blender, tmp_path, link):
    save_and_open(blender, tmp_path / "first.blend")
    blender.import_scan(str(write_scan("loose", tmp_path / "source")))

    @blender.run
    def _():
        bpy.context.object.name = bpy.context.object.data.name = "renamed"

    before = positions(blender, tmp_path)
    save_and_open(blender, library := tmp_path / "assets" / "library.blend")
    blender.reset()

    @blender.run
    def _():
        with bpy.data.libraries.load(str(library), link=link) as (_, wanted):
            wanted.objects = ["renamed"]
        bpy.context.scene.collection.objects.link(wanted.objects[0])

    save_and_open(blender, tmp_path / "shot.blend")
    np.testing.assert_array_equal(positions(blender, tmp_path), before)


@pytest.mark.parametrize(
    "step",
    [
        lambda: bpy.ops.object.transform_apply(),
        lambda: bpy.ops.object.origin_set(type="ORIGIN_GEOMETRY"),
        lambda: bpy.ops.object.gaussian_splat_reload(),
    ],
    ids=["apply", "origin", "reload"],
)
def test_the_scan_does_not_jump(blender, tmp_path, step):
    blender.import_scan(str(write_scan("single", tmp_path / "source")))

    @blender.run
    def _():
        scan = bpy.context.object
        scan.location = (1, 2, 3)
        scan.scale = (2, -1, 1)

    before = positions(blender, tmp_path)
    blender.run(lambda: bpy.ops.object.transform_apply(location=False, rotation=False))
    blender.run(step)
    np.testing.assert_allclose(positions(blender, tmp_path), before, atol=1e-3)


def test_the_cache_is_where_the_preferences_say_and_can_be_cleared(blender, tmp_path):
    splatlod.write(random_splats(300_000, 0), path := tmp_path / "large.splat")
    blender.run(lambda: assign(preferences.get(), cache_folder=str(tmp_path / "cache")))
    try:
        blender.import_scan(str(path))
        assert any((tmp_path / "cache").iterdir())
        blender.run(lambda: bpy.ops.wm.gaussian_splat_clear_cache())
        assert not any((tmp_path / "cache").iterdir())
    finally:
        blender.run(lambda: assign(preferences.get(), cache_folder=""))
