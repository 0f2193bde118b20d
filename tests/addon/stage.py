"""Steps that many tests take inside Blender. Outside it, they can only be named: see remote.py."""

import sys
from contextlib import redirect_stdout
from io import StringIO
from math import tan
from typing import TYPE_CHECKING
from unittest.mock import patch

if "bpy" in sys.modules:
    import bpy
    from mathutils import Vector

if TYPE_CHECKING:
    from addon.viewport.view import View

# The overlays that tests switch off. Loading a file does not restore them.
OVERLAYS = "floor", "axis_x", "axis_y", "cursor", "object_origins", "motion_paths", "annotation", "extras", "text"

# The viewport's shadings. Without overlays, the last two leave no depth buffer to lean on.
SOLID, EEVEE, CYCLES = "SOLID", "MATERIAL", "RENDERED"

_redraws: list[None] = []
_mouse: list[int] = []


def assign(owner, /, **values):
    """Set attributes, in order. Unlike an assignment, it fits in a lambda."""
    for name, value in values.items():
        setattr(owner, name, value)


def activate(name):
    bpy.context.view_layer.objects.active = bpy.data.objects[name]


def deselect():
    """Leave no object selected or active."""
    bpy.ops.object.select_all(action="DESELECT")
    bpy.context.view_layer.objects.active = None


def set_frame(frame):
    bpy.context.scene.frame_set(frame)


def matrix_of(name):
    return [row[:] for row in bpy.data.objects[name].matrix_world]


def remove(name):
    bpy.data.objects.remove(bpy.data.objects[name])


def reset(engine="CYCLES", size=(240, 160)):
    """The factory scene without its cube, made quick to render."""
    bpy.ops.wm.read_homefile(use_factory_startup=True, load_ui=False)
    bpy.data.objects.remove(bpy.data.objects["Cube"])
    scene = bpy.context.scene
    if engine != "EEVEE":  # the factory's, whose name depends on the version
        scene.render.engine = {"WORKBENCH": "BLENDER_WORKBENCH"}.get(engine, engine)
    scene.cycles.samples = scene.eevee.taa_render_samples = 8
    scene.cycles.use_denoising = False
    scene.render.resolution_x, scene.render.resolution_y = size
    scene.render.dither_intensity = 0


def black_world():
    scene = bpy.context.scene
    scene.view_settings.view_transform = "Standard"
    scene.world.color = (0, 0, 0)
    scene.world.node_tree.nodes["Background"].inputs["Color"].default_value = (0, 0, 0, 1)


def share_light(on):
    assign(bpy.context.scene.splat_lod_render, use_reflections=on, use_light=on, use_shadows=on)


def aim(eye, target, fov_y):
    camera = bpy.context.scene.camera
    camera.location = eye
    camera.rotation_euler = (Vector(target) - Vector(eye)).to_track_quat("-Z", "Y").to_euler()
    camera.data.sensor_fit, camera.data.clip_start = "VERTICAL", 0.01
    camera.data.angle_y = fov_y


def import_scan(path, **options):
    """Returns the new object's name, or the error that the user is shown."""
    try:
        bpy.ops.import_scene.gaussian_splat(filepath=path, **options)
    except RuntimeError as error:
        return str(error)
    return bpy.context.object.name


def reports(operator, **options):
    """Return what an operator tells the user. Blender prints the reports of one that a script calls."""
    with redirect_stdout(StringIO()) as printed:
        try:
            operator(**options)
        except RuntimeError as error:
            return str(error).strip().splitlines()
    return [line.partition(": ")[2] for line in printed.getvalue().splitlines()]


def export(path, **options):
    return reports(bpy.ops.export_scene.gaussian_splat, filepath=path, **options)


def start_export(path):
    """In the background, as from the file browser, whose window is skipped."""
    from addon.operators.export_scan import EXPORT_SCENE_OT_gaussian_splat

    with patch.object(EXPORT_SCENE_OT_gaussian_splat, "invoke", lambda self, context, event: self.execute(context)):
        assert bpy.ops.export_scene.gaussian_splat("INVOKE_DEFAULT", filepath=path) == {"RUNNING_MODAL"}


def add_card(location, size, colour=(0, 0, 1)):
    """A square that faces -Y and glows in one colour, in every engine."""
    bpy.ops.mesh.primitive_plane_add(size=size, location=location, rotation=(1.5707963, 0, 0))
    material = bpy.data.materials["Material"].copy()
    material.diffuse_color = (*colour, 1)
    shader = material.node_tree.nodes["Principled BSDF"].inputs
    shader["Base Color"].default_value, shader["Specular IOR Level"].default_value = (0, 0, 0, 1), 0
    shader["Emission Color"].default_value, shader["Emission Strength"].default_value = (*colour, 1), 1
    bpy.context.object.data.materials.append(material)
    bpy.context.scene.display.shading.light = "FLAT"
    return bpy.context.object.name


def card_corners():
    """Return the four corners in the world of each card, and of each instance of one."""
    return [
        [(instance.matrix_world @ vertex.co)[:] for vertex in instance.object.data.vertices]
        for instance in bpy.context.evaluated_depsgraph_get().object_instances
        if instance.object.name.startswith("Plane")
    ]


def compositor():
    scene = bpy.context.scene
    return scene.compositing_node_group if bpy.app.version >= (5, 0) else scene.node_tree


def add_inverting_compositor():
    scene = bpy.context.scene
    if bpy.app.version >= (5, 0):
        scene.compositing_node_group = bpy.data.node_groups.new("Mine", "CompositorNodeTree")
        compositor().interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    else:
        scene.use_nodes = True
    tree = compositor()
    tree.nodes.clear()
    output_kind = "NodeGroupOutput" if bpy.app.version >= (5, 0) else "CompositorNodeComposite"
    source, invert, output = map(tree.nodes.new, ("CompositorNodeRLayers", "CompositorNodeInvert", output_kind))
    tree.links.new(source.outputs["Image"], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], output.inputs[0])


def instance_on_points(name, points):
    """Geometry Nodes instances of an object's mesh."""
    mesh = bpy.data.meshes.new("Points")
    mesh.from_pydata(points, [], [])
    holder = bpy.data.objects.new("Points", mesh)
    bpy.context.collection.objects.link(holder)
    tree = holder.modifiers.new("Scatter", "NODES").node_group = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    kinds = ("NodeGroupInput", "GeometryNodeObjectInfo", "GeometryNodeInstanceOnPoints", "NodeGroupOutput")
    source, info, scatter, output = map(tree.nodes.new, kinds)
    info.inputs["Object"].default_value, info.transform_space = bpy.data.objects[name], "RELATIVE"
    tree.links.new(source.outputs[0], scatter.inputs["Points"])
    tree.links.new(info.outputs["Geometry"], scatter.inputs["Instance"])
    tree.links.new(scatter.outputs[0], output.inputs[0])


def render(path):
    bpy.ops.render.render()
    bpy.data.images["Render Result"].save_render(path)


def render_frame(path, **options):
    """Render and write a still. Returns the error that a script gets, if any."""
    bpy.context.scene.render.filepath = path
    try:
        bpy.ops.render.render(write_still=True, **options)
    except RuntimeError as error:
        return str(error)
    return ""


def snapshot():
    """All that a render could leave changed."""

    def settings(owner):
        plain = [p for p in owner.bl_rna.properties if p.type in ("BOOLEAN", "INT", "FLOAT", "ENUM", "STRING")]
        return {p.identifier: str(getattr(owner, p.identifier)) for p in plain if not getattr(p, "is_array", False)}

    scene, tree = bpy.context.scene, compositor()
    in_use = tree and (bpy.app.version >= (5, 0) or scene.use_nodes)
    names = {data.name for kind in ("images", "node_groups", "scenes", "worlds") for data in getattr(bpy.data, kind)}
    others = (data for kind in ("collections", "objects", "meshes", "materials") for data in getattr(bpy.data, kind))
    names |= {data.name for data in others if data.name.startswith(".")}
    return {
        "settings": [settings(owner) for owner in (scene.render, scene.cycles, *scene.view_layers)],
        "keys": sorted({*scene.keys(), *(tree.keys() if tree else ())} - {"cycles", "splat_lod", "splat_lod_render"}),
        "data": sorted(names - {"Render Result", "Viewer Node"}),
        "world": scene.world and (scene.world.name, [(node.name, node.mute) for node in scene.world.node_tree.nodes]),
        "passes": [(layer.aovs.keys(), layer.lightgroups.keys()) for layer in scene.view_layers],
        "background": scene.background_set and scene.background_set.name,
        "nodes": (in_use and sorted((node.name, node.mute) for node in tree.nodes)) or None,
        "links": (in_use and sorted((repr(link.from_socket), repr(link.to_socket)) for link in tree.links)) or None,
    }


def viewport():
    """What `temp_override` needs to act in the 3D viewport."""
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    return {"window": window, "area": area, "region": next(r for r in area.regions if r.type == "WINDOW")}


def bare_viewport():
    """Nothing but the scene, on black. Returns the picture's left, bottom, width and height."""
    space, region = viewport()["area"].spaces.active, viewport()["region"]
    space.shading.type, space.shading.show_xray = "SOLID", False
    space.overlay.show_overlays = space.show_gizmo = False
    assign(space.overlay, **{f"show_{name}": True for name in OVERLAYS})
    space.show_region_header = space.show_region_toolbar = False
    space.shading.background_type, space.shading.background_color, space.shading.light = "VIEWPORT", (0, 0, 0), "FLAT"
    return region.x, region.y, region.width, region.height


def shade(kind):
    bpy.context.space_data.shading.type = kind


def look(eye, target, fov_y):
    """Points the viewport itself, which is wider than tall."""
    space, region = viewport()["area"].spaces.active, viewport()["region"]
    view, offset = space.region_3d, Vector(target) - Vector(eye)
    view.view_perspective, view.view_location, view.view_distance = "PERSP", target, offset.length
    view.view_rotation = offset.to_track_quat("-Z", "Y")
    space.lens = 36 * region.height / region.width / tan(fov_y / 2)


def worker_pid():
    from addon import session

    return session.worker().pid if session.started() else None


def worker_busy():
    from addon import session

    return session.started() and session.worker().busy


def is_final():
    from addon.viewport import callbacks

    return not worker_busy() and all(view.is_final or not view.sync.splats for view in callbacks.every())


def first_view() -> "View":
    """Return the add-on's View of the first 3D region."""
    from addon.viewport import callbacks

    return callbacks.every()[0]


def is_rendering():
    return bpy.app.is_job_running("RENDER")


def modal_operators():
    return [operator.bl_idname for operator in bpy.context.window.modal_operators]


def redraw():
    """Returns when the screen shows the present state."""
    bpy.ops.wm.redraw_timer(type="DRAW_WIN_SWAP", iterations=2)


def redraws():
    return len(_redraws)


def region(number):
    """The rectangle, the view matrix and the projection of one of the 3D regions of the first window."""
    areas = [area for area in viewport()["window"].screen.areas if area.type == "VIEW_3D"]
    chosen = [region for area in areas for region in area.regions if region.type == "WINDOW"][number]
    matrices = ([row[:] for row in matrix] for matrix in (chosen.data.view_matrix, chosen.data.window_matrix))
    return (chosen.x, chosen.y, chosen.width, chosen.height), *matrices


def mouse():
    bpy.ops.test.mouse("INVOKE_DEFAULT")
    return tuple(_mouse)


def watch_window():
    """Set up what `redraws` and `mouse` need."""

    class TEST_OT_mouse(bpy.types.Operator):
        bl_idname, bl_label = "test.mouse", "Where Is the Mouse"

        def invoke(self, context, event):
            _mouse[:] = event.mouse_x, event.mouse_y
            return {"CANCELLED"}

    bpy.utils.register_class(TEST_OT_mouse)
    bpy.types.SpaceView3D.draw_handler_add(_redraws.append, (None,), "WINDOW", "POST_VIEW")


def realize_instances():
    tree = bpy.data.node_groups["Scatter"]
    node = tree.nodes.new("GeometryNodeRealizeInstances")
    tree.links.new(tree.nodes["Instance on Points"].outputs[0], node.inputs[0])
    tree.links.new(node.outputs[0], tree.nodes["Group Output"].inputs[0])


def name_active(name):
    bpy.context.object.name = name


def link_collection(library, name, overridden):
    """Put a library's collection in the scene, or else an override of it, and return that."""
    with bpy.data.libraries.load(library, link=True) as (_, wanted):
        wanted.collections = [name]
    scene, [linked] = bpy.context.scene, wanted.collections
    scene.collection.children.link(linked)  # Blender 5.3 overrides only what is in use
    if not overridden:
        return linked
    local = linked.override_hierarchy_create(scene, bpy.context.view_layer, do_fully_editable=True)
    scene.collection.children.unlink(linked)
    return local
