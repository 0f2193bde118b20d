"""Runs inside Blender: `python build.py keep` makes a .blend with every setting and edit in use, for test_kept.py."""

import inspect
import json
import sys
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np
import splatlod
from splatlod.coordinates import Georeference
from splatlod.edit import regions
from splatlod.edit.fingerprints import fingerprint
from splatlod.look import Erasure

from addon.data import packing, scans
from addon.operators import clean
from tests.addon.agent import MODULE
from tests.addon.stage import assign, instance_on_points, realize_instances

FRAME = 7
TO_PIXELS = np.diag([100.0, 100, 1, 1])  # of a stroke across a wall


def declared():
    """The default of each stored property, as `Owner.group.name`."""
    return dict(row for kind in bpy.types.ID.__subclasses__() for row in _defaults(kind.bl_rna, kind.__name__))


def _defaults(struct, path, ours=False):
    annotations = (
        {name: one for kind in type(struct).__mro__ for name, one in inspect.get_annotations(kind).items()}
        if ours
        else {}
    )
    for prop in struct.properties:
        inner = getattr(prop, "fixed_type", None)
        if inner and type(inner).__module__.startswith(MODULE):
            yield from _defaults(inner, f"{path}.{prop.identifier}", ours=True)
        elif prop.identifier in annotations and "get" not in annotations[prop.identifier].keywords:
            default = prop.default_array if getattr(prop, "is_array", False) else getattr(prop, "default", None)
            yield f"{path}.{prop.identifier}", _plain(default)


def values():
    """What the open file holds of each: a list of `[owner's name, value]`, with one for each item of a collection."""
    found = {}
    for path in declared():
        kind, *names = path.split(".")
        for owner in sorted(bpy.data.user_map(), key=lambda owner: owner.name):
            if type(owner).__name__ == kind:
                found.setdefault(path, []).extend([owner.name, value] for value in _follow(owner, names))
    return found


def _follow(owner, names):
    if not names:
        return [_plain(owner)]
    value = getattr(owner, names[0])
    items = value if owner.bl_rna.properties[names[0]].type == "COLLECTION" else [value]
    return [end for item in items for end in _follow(item, names[1:])]


def _plain(value):
    if isinstance(value, bpy.types.ID):
        return value.name
    return value if value is None or isinstance(value, bool | int | float | str) else list(value)


def wall(seed):
    """Upright and of many colours, 2 by 1.2, with some faint splats, a large one and a clump of floaters."""
    random = np.random.default_rng(seed)
    x, y = (axis.ravel() for axis in np.meshgrid(np.linspace(-1, 1, 30), np.linspace(-0.6, 0.6, 18)))
    extras = [(-0.8, -0.8, 0), (-0.7, -0.8, 0), (0.8, 0.4, -0.05), *[(0.3, -1, 0)] * 3]
    positions = np.float32(np.vstack([np.c_[x, y, 0 * x], extras]))
    count = len(positions)
    scales, opacities = np.full((count, 3), 0.04, np.float32), np.full(count, 0.95, np.float32)
    scales[-4], opacities[-6:-4] = 0.15, 0.4
    sh = np.zeros((count, 9, 3), np.float32)
    sh[:, 0] = np.sin(positions @ random.uniform(-4, 4, (3, 3)) + random.uniform(0, 6, 3))
    sh[:, 2], sh[:, 6] = (0.4, 0, -0.4), (0, 0.5, 0)  # those that are strongest from the front
    return splatlod.Splats(positions, scales, np.tile(np.float32([1, 0, 0, 0]), (count, 1)), opacities, sh)


def add_scan(path, **options):
    bpy.ops.import_scene.gaussian_splat(filepath=str(path), **options)
    return bpy.context.object


def add_crop(scan, place, size, **options):
    bpy.ops.object.gaussian_splat_add_crop(**options)
    assign(bpy.context.object, location=place, scale=size)
    bpy.context.view_layer.objects.active = scan
    return scan.data.splat_edit.crops[-1]


def erase(scan, path, points, radius=0, restores=False):
    erasure = Erasure(regions.behind(TO_PIXELS, points, radius), restores, fingerprint(path))
    clean.add_erasure(scan.data, replace(scans.source_of(scan.data), path=path), erasure)


def add_parts(scan):
    """Some splats that are recoloured, some that are hidden, and a selection."""
    ops = bpy.ops.object
    ops.gaussian_splat_select_near(kind="COLOUR", location=(-0.6, 0, 0.4), radius=0.5, tolerance=0.3)
    ops.gaussian_splat_recolour()
    assign(scan.data.splat_edit.recolours[0], exposure=1, tint=(0.2, 1, 0.2), saturation=0.5, opacity=0.9)
    ops.gaussian_splat_select_near(location=(-1.8, 0, 1.2), radius=0.2)
    ops.gaussian_splat_select_more()
    ops.gaussian_splat_select_near(location=(-1.9, 0, 1.2), radius=0.1, mode="SUBTRACT")
    ops.gaussian_splat_hide()
    ops.gaussian_splat_select_all(action="INVERT")


def add_bent(folder):
    """A part of a scan that is separated, twisted, and tinted by an attribute."""
    splatlod.write(wall(9), path := folder / "bent.spz")
    scan = add_scan(path, scale=0.4)
    scan.location = 1, 0, -0.8
    bpy.ops.object.gaussian_splat_select_near(location=(1.3, 0, -0.8), radius=0.3)
    bpy.ops.object.gaussian_splat_separate()
    assign(bpy.context.object.modifiers.new("Twist", "SIMPLE_DEFORM"), angle=2, deform_axis="X")
    for point in bpy.context.object.data.attributes.new("splat_tint", "FLOAT_COLOR", "POINT").data:
        point.color = 1, 0.2, 0.2, 1


def add_edited(folder):
    """A packed glTF with every edit."""
    splatlod.write(wall(0), path := folder / "wall.glb")
    scan = add_scan(path, degree=2)
    scan.location, edits = (-1.15, 0, 0.75), scan.data.splat_edit
    assign(scan.splat_lod, finest_level=1, coarsest_level=6)
    assign(edits, least_opacity=0.5, use_largest_size=True, largest_size=0.2, degree=1)
    assign(edits, tint=(1, 0.7, 0.5), saturation=1.5, opacity=0.8, relight=0.25)
    for frame, exposure in ((1, -1), (FRAME + 2, 1)):
        edits.exposure = exposure
        edits.keyframe_insert("exposure", frame=frame)
    bpy.ops.object.gaussian_splat_remove_floaters()
    erase(scan, path, [(-70, -40), (-10, -40), (-40, 30)])
    erase(scan, path, [(10, 40), (40, 20)], radius=10)
    erase(scan, path, [(-40, -20)], radius=12, restores=True)
    add_crop(scan, (0, 0, 0), (9, 9, 9), mode="REMOVE")
    bpy.ops.object.gaussian_splat_remove_crop(index=0)
    add_crop(scan, (-1.05, 0, 0.75), (0.95, 1, 1.2))
    add_crop(scan, (-0.5, 0, 1.1), (0.25,) * 3, shape="SPHERE", mode="REMOVE").object.hide_viewport = True
    add_crop(scan, (0, 0, 0), (9, 9, 9), mode="REMOVE").enabled = False
    add_parts(scan)
    bpy.ops.object.gaussian_splat_proxy(resolution=8)
    scan.data.splat_lod.file.pack()
    scan.data.splat_lod.file.packed_files[0].filepath = "//wall.glb"  # Blender stores the whole path
    path.unlink()


def add_sequence(folder):
    """Of files beside the .blend. Its placement is applied to its mesh, and repeated."""
    for number in (2, 4, 6, 8):
        splatlod.write(wall(number), folder / f"take_{number}.spz")
    scan = add_scan(folder / "take_2.spz", degree=1, scale=0.6)
    scan.location = 1, 0, 1.1
    bpy.ops.object.transform_apply()
    scan.modifiers.new("Array", "ARRAY").relative_offset_displace = 0, 0, -1.2
    bpy.ops.object.gaussian_splat_find_sequence()
    assign(scan.data.splat_edit, start_frame=3, offset=2, loop=True)
    erase(scan, folder / "take_6.spz", [(-50, 0)], radius=35)  # the file at FRAME
    erase(scan, folder / "take_2.spz", [(50, 0)], radius=35)


def add_survey(folder):
    """A packed sequence that lies far out, both by its header and by its positions. Renders leave it out."""
    place = {"up": "+Z", "origin": (20_000.0, 0.0, 0.0), "georeference": Georeference((5e5, 5e6, 0.5), "EPSG:32632")}
    for number in (1, 2):
        splatlod.write(replace(wall(number)[::40].limited_to(0), **place), folder / f"site_{number}.ply")
    scan = add_scan(folder / "site_1.ply", scale=0.5)
    scan.hide_render = True
    bpy.ops.object.gaussian_splat_find_sequence()
    scan.data.splat_lod.file.pack()
    packing.complete()
    for number, file in packing.frames_of(scan.data).items():
        file.packed_files[0].filepath = f"//site_{number}.ply"
        (folder / f"site_{number}.ply").unlink()


def add_realized():
    """Copies of the sequence, as an applied modifier leaves them in another mesh. Renders leave them out."""
    instance_on_points("take_2", [(0, 9, 0)])
    realize_instances()
    [host] = (obj for obj in bpy.data.objects if any(modifier.type == "NODES" for modifier in obj.modifiers))
    bpy.context.view_layer.objects.active, host.hide_render = host, True
    bpy.ops.object.modifier_apply(modifier=host.modifiers[0].name)


def add_mirror(scene):
    bpy.ops.mesh.primitive_uv_sphere_add(segments=16, ring_count=8, radius=0.5, location=(-0.8, -1, -0.4))
    material = bpy.data.materials["Material"]
    shader = material.node_tree.nodes["Principled BSDF"].inputs
    shader["Metallic"].default_value, shader["Roughness"].default_value = 1, 0
    bpy.context.object.data.materials.append(material)
    assign(scene.splat_lod_render, panorama_width=64, panorama_origin=bpy.context.object)


def make(folder):
    """The .blend, with its values and its picture beside it."""
    scene, path = bpy.context.scene, str(folder / "scene.blend")
    bpy.context.preferences.filepaths.save_version = 0
    bpy.data.batch_remove([bpy.data.objects["Cube"], bpy.data.objects["Light"]])
    bpy.data.batch_remove([space for space in bpy.data.workspaces if space.name != "Layout"])  # one names the home
    bpy.ops.wm.save_as_mainfile(filepath=path)  # so that the scans' paths are relative
    assign(scene.camera, location=(0, -6.5, 0.5), rotation_euler=(np.pi / 2, 0, 0))
    assign(scene.camera.data.dof, use_dof=True, focus_distance=6, aperture_fstop=0.3)
    assign(scene.render, engine="CYCLES", resolution_x=120, resolution_y=80, dither_intensity=0, filepath="//")
    scene.render.use_stamp_filename = False
    assign(scene.cycles, samples=32, use_denoising=False)
    assign(scene.splat_lod, use_budget=True, budget=5000, by_distance=0.25, show_levels=True)
    assign(scene.splat_lod_render, use_view_transform=True, blur_samples=6, use_reflections=False)
    assign(scene.splat_lod_render, use_light=False, use_shadows=False)
    add_edited(folder)
    add_sequence(folder)
    add_mirror(scene)
    scene.frame_set(FRAME)
    bpy.ops.scene.gaussian_splat_add_passes()
    add_bent(folder)
    add_survey(folder)
    add_realized()
    bpy.ops.wm.save_as_mainfile(filepath=path, compress=True)
    bpy.ops.wm.open_mainfile(filepath=path)
    rows = (f"{json.dumps(name)}: {json.dumps(held)}" for name, held in values().items())
    (folder / "values.json").write_text("{\n" + ",\n".join(rows) + "\n}\n")
    bpy.ops.render.render()
    bpy.data.images["Render Result"].save_render(str(folder / "picture.png"))


if __name__ == "__main__":
    make(Path(sys.argv[-1]))
