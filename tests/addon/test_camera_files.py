"""File > Import and File > Export of cameras."""

import sys
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
import pytest
import splatlod
from splatlod import read_cameras, write_cameras
from splatlod.coordinates import translation

from tests.addon import stage
from tests.addon.datasets import POINTS, add_scan, dataset, export_cameras, import_cameras, move_scan, orbit
from tests.addon.pictures import fresh
from tests.addon.stage import assign
from tests.core.lenses import camera_of, centroids, projected, spread_points
from tests.core.scenes import make

if TYPE_CHECKING:
    import bpy


def seen(blender, points, camera=None, scan="scan"):
    """Return the pixels at which Blender's own matrices put points of a scan's object."""

    def places():
        bpy.context.view_layer.update()
        scene, objects = bpy.context.scene, bpy.data.objects
        eye = objects[camera] if camera else scene.camera
        frame = np.array(eye.calc_matrix_camera(bpy.context.evaluated_depsgraph_get(), **sizes(scene.render)))
        return (frame @ np.array(eye.matrix_world.normalized().inverted() @ objects[scan].matrix_world)).tolist()

    def sizes(render):
        aspects = {"scale_x": render.pixel_aspect_x, "scale_y": render.pixel_aspect_y}
        return {"x": render.resolution_x, "y": render.resolution_y, **aspects}

    size = blender.run(lambda: (bpy.context.scene.render.resolution_x, bpy.context.scene.render.resolution_y))
    clip = np.insert(np.array(points, float), 3, 1, axis=1) @ np.transpose(blender.run(places))
    return (1 + (1, -1) * clip[:, :2] / clip[:, 3:]) * size / 2


def test_cameras_follow_their_scan_and_show_their_photographs(blender, tmp_path):
    cameras = orbit(["a.png", "b é.png", "c.png"])
    add_scan(blender, tmp_path, scale=2)
    assert import_cameras(blender, str(dataset(tmp_path, cameras))) == "Imported 3 cameras."
    blender.run(move_scan)
    for file, camera in cameras.items():
        name = file.removesuffix(".png")
        assert seen(blender, POINTS, name) == pytest.approx(camera.to_pixels(POINTS), abs=0.01)
        shown = blender.run(lambda name: bpy.data.cameras[name].background_images[0].image.filepath, name)
        assert shown == str(tmp_path / "data/images" / file)
    assert not blender.run(lambda: "numba" in sys.modules)


def test_a_frame_of_another_shape_is_counted(blender, tmp_path):
    cameras = orbit(["a.png", "b.png", "c.png", "d.png"])
    cameras["a.png"], cameras["b.png"] = (
        replace(cameras["a.png"], size=(240, 320)),
        replace(cameras["b.png"], size=(320, 241)),
    )
    add_scan(blender, tmp_path)
    assert "through 1 of them" in import_cameras(blender, str(dataset(tmp_path, cameras)))
    blender.run(lambda: assign(bpy.context.scene.render, resolution_x=240, resolution_y=320))
    assert seen(blender, POINTS, "a") == pytest.approx(cameras["a.png"].to_pixels(POINTS), abs=0.01)


def apply_transform():
    move_scan()
    bpy.ops.object.transform_apply()


@pytest.mark.parametrize("case", ["applied", "far", "spz", "hidden"])
def test_a_scan_is_found_in_its_files_coordinates(blender, tmp_path, case):
    origin = (500_000.0, 5_400_000.0, 300.0) if case == "far" else (0.0, 0.0, 0.0)
    points = spread_points(near := camera_of("pinhole"))
    far = replace(near, view=near.view @ translation(np.negative(origin)))
    fresh(blender)
    splats = make(points, 0.004, opacities=0.8, origin=origin)
    add_scan(blender, tmp_path, splats, "scan.spz" if case == "spz" else "scan.ply")
    if case == "applied":
        blender.run(apply_transform)
    blender.run(lambda: bpy.context.object.hide_set(case == "hidden"))
    write_cameras([far], path := tmp_path / "cameras.json")
    import_cameras(blender, str(path), turn_over=case == "spz")
    assert miss(blender, tmp_path, projected("pinhole", points)) < 0.3
    blender.run(stage.remove, "Camera")
    assert export_cameras(blender, str(tmp_path / "out.json")) == "Exported 1 camera."
    back = read_cameras(tmp_path / "out.json")["0001"]
    stored = points * (1, -1, -1) if case == "spz" else points + origin
    assert back.to_pixels(stored) == pytest.approx(projected("pinhole", points), abs=0.01)


def miss(blender, folder, expected):
    """Render, and return how far the furthest blob is from its pixel."""
    blender.run(stage.share_light, False)
    blender.run(lambda: assign(bpy.context.scene.render, film_transparent=True))
    alpha = blender.picture(folder)[..., 3]
    return np.linalg.norm(centroids(alpha, expected) - expected, axis=1).max()


def balls_for_scan(points):
    scan = bpy.data.objects["scan"]
    scan.hide_render, bpy.context.scene.cycles.samples = True, 32
    bpy.ops.mesh.primitive_ico_sphere_add(radius=0.012, subdivisions=2)
    mesh = bpy.context.object.data
    bpy.data.objects.remove(bpy.context.object)
    for point in points:
        bpy.context.collection.objects.link(ball := bpy.data.objects.new("Ball", mesh))
        ball.parent, ball.location = scan, point


@pytest.mark.parametrize("lens", ["barrel", "pincushion", "narrow fisheye", "wide fisheye"])
def test_cycles_renders_through_the_real_lens_and_export_keeps_it(blender, tmp_path, lens):
    points = spread_points(camera_of(lens))
    fresh(blender)
    add_scan(blender, tmp_path, make(points, 0.004, opacities=0.8))
    write_cameras([camera_of(lens)], path := tmp_path / "transforms.json")
    told = import_cameras(blender, str(path), use_distortion="fisheye" not in lens, use_photographs=False)
    assert told == "Imported 1 camera."
    splats = miss(blender, tmp_path, projected(lens, points))
    blender.run(balls_for_scan, points.tolist())
    balls = miss(blender, tmp_path, projected(lens, points))
    print(f"{lens}: splats {splats:.2f}, meshes {balls:.2f} pixels")
    assert splats < 0.3 and balls < 0.3
    blender.run(stage.remove, "Camera")
    assert export_cameras(blender, str(tmp_path / "model")) == "Exported 1 camera."
    back = read_cameras(tmp_path / "model")["0001"]
    assert np.abs(back.to_pixels(points) - projected(lens, points)).max() < 0.3


def test_distortion_that_is_left_out_is_measured(blender, tmp_path):
    add_scan(blender, tmp_path)
    write_cameras([camera := camera_of("barrel")], path := tmp_path / "transforms.json")
    told = import_cameras(blender, str(path))
    corners = spread_points(camera, margin=0)
    off = np.linalg.norm(seen(blender, corners) - projected("barrel", corners), axis=1).max()
    assert float(told.split("up to ")[1].split()[0]) == pytest.approx(off, abs=0.1)
    assert "Lens Distortion" in told and "photographs were not found" in told


@pytest.mark.parametrize(
    ("names", "frames"),
    [([f"f{n}.png" for n in (8, 9, 10, 12, 13)], [1, 2, 3, 5, 6]), ([f"{n}.png" for n in "abcde"], [1, 2, 3, 4, 5])],
)
def test_one_animated_camera_comes_and_goes(blender, tmp_path, names, frames):
    cameras = {name: replace(c, focal=(300 + 30 * n, 310 + 31 * n)) for n, (name, c) in enumerate(orbit(names).items())}
    add_scan(blender, tmp_path)
    assert import_cameras(blender, str(dataset(tmp_path, cameras)), mode="ANIMATION") == "Imported 5 cameras."
    blender.run(move_scan)
    blender.run(lambda: assign(bpy.context.scene.render, filepath="//shot_##"))
    assert export_cameras(blender, str(tmp_path / "out.json"), mode="ANIMATION") == f"Exported {frames[-1]} cameras."
    assert blender.run(lambda: bpy.context.scene.frame_current) == 1
    back = read_cameras(tmp_path / "out.json")
    for frame, (name, camera) in zip(frames, cameras.items(), strict=True):
        blender.run(stage.set_frame, frame)
        assert seen(blender, POINTS) == pytest.approx(camera.to_pixels(POINTS), abs=0.01)
        assert back[f"shot_{frame:02}"].to_pixels(POINTS) == pytest.approx(camera.to_pixels(POINTS), abs=0.01)
        assert blender.run(photographs_shown) == [name]
    for frame in range(1, frames[-1]):  # between its keys it turns the short way, and so still faces the scan
        blender.run(lambda frame: bpy.context.scene.frame_set(frame, subframe=0.5), frame)
        assert seen(blender, [(0, 0, 0)])[0, 0] == pytest.approx(164.3, abs=25)


def photographs_shown():
    scene, names = bpy.context.scene, []
    for background in scene.camera.data.background_images:
        if background.show_background_image:
            user = background.image_user
            user.frame_current = scene.frame_current - user.frame_start + 1 + user.frame_offset
            names.append(bpy.path.basename(background.image.filepath_from_user(image_user=user)))
    return names


@pytest.mark.parametrize(("scan", "space"), [("out.ply", "-Y"), ("out.spz", "+Y")])
def test_blenders_camera_suits_an_exported_scan(blender, tmp_path, scan, space):
    add_scan(blender, tmp_path, rows := make(POINTS))
    blender.run(lambda: assign(bpy.context.object, location=(0.5, 0, 0.2), rotation_euler=(0.3, 0.5, 1)))
    blender.run(lambda: assign(bpy.context.scene.camera.data, shift_x=0.1, shift_y=-0.05))
    blender.export(str(tmp_path / scan))
    export_cameras(blender, str(tmp_path / "cameras.json"), space=space)
    pixels = read_cameras(tmp_path / "cameras.json")["Camera"].to_pixels(splatlod.read(tmp_path / scan).positions)
    assert pixels == pytest.approx(seen(blender, rows.positions), abs=0.02)


def test_without_a_scan_cameras_arrive_upright(blender, tmp_path):
    told = import_cameras(blender, str(dataset(tmp_path, cameras := orbit(["a.png", "b.png"]))))
    assert "no scan" in told
    assert seen(blender, POINTS, scan="Cameras") == pytest.approx(cameras["a.png"].to_pixels(POINTS), abs=0.01)
    assert blender.run(lambda: bpy.context.scene.camera.matrix_world.translation.z) == pytest.approx(1)


def test_what_is_refused_changes_nothing(blender, tmp_path):
    def contents():
        return [len(getattr(bpy.data, kind)) for kind in ("objects", "cameras", "images")], stage.snapshot()

    add_scan(blender, tmp_path)
    model = dataset(tmp_path, orbit(["a.png"])) / "sparse/0"
    (model / "cameras.txt").write_text("1 FOV 320 240 300 300 160 120 0.9")
    before = blender.run(contents)
    assert "FOV cannot be drawn" in import_cameras(blender, str(model / "images.txt"))
    assert "none.json: No such file" in import_cameras(blender, str(tmp_path / "none.json"))
    assert "points would be lost" in export_cameras(blender, str(model))
    assert "another name" in export_cameras(blender, str(tmp_path / ".." / tmp_path.name / "scan.ply"))
    assert "no camera is selected" in export_cameras(blender, str(tmp_path / "out.json"), use_selection=True)
    for kind, cause in ("ORTHO", "orthographic"), ("PANO", "only fisheyes"):
        blender.run(lambda kind: assign(bpy.data.cameras[0], type=kind, panorama_type="EQUIRECTANGULAR"), kind)
        assert cause in export_cameras(blender, str(tmp_path / "out.json"))
    assert blender.run(contents) == before and not (tmp_path / "out.json").exists()
    add_scan(blender, tmp_path)
    blender.run(stage.deselect)
    assert "several scans" in import_cameras(blender, str(model))


def test_each_frames_photograph_lies_over_the_scan(screen, room, tmp_path):
    blender = screen.blender
    blender.import_scan(str(room))
    import_cameras(blender, str(dataset(tmp_path, orbit(["f8.png", "f9.png", "f10.png"]))), mode="ANIMATION")

    @blender.run
    def _():
        bpy.context.scene.camera.data.background_images[0].alpha = 1
        bpy.context.space_data.overlay.show_overlays = True
        bpy.context.space_data.region_3d.view_perspective = "CAMERA"

    x, y = np.array(screen.size) // 2 + 30
    for frame, colour in (1, (255, 0, 0)), (3, (0, 0, 255)), (2, (0, 255, 0)):
        blender.run(stage.set_frame, frame)
        blender.redraw()
        screen.settles(lambda picture, colour=colour: np.abs(picture[y, x] - colour).max(), 5)
