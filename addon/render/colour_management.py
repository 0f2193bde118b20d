"""Try out a scene's view transform, to find the light that it shows as the scans' colours."""

import re
from functools import cache, partial
from typing import Any, NamedTuple, Self

import bpy
import numpy as np
from splatlod.colour.table import ColourTable
from splatlod.splats import Doubles

from ..data import render_settings, temp_folder
from . import nodes, temporary_data

PLAIN_VIEWS = "Standard", "Un-tone-mapped"  # in Blender's configuration, and in those of ACES
NOT_PICTURES = re.compile(r"Raw|False Colou?r|\bLog\b")  # views that are for measuring light, and not for showing it
ROW = 256  # pixels of an image that holds a list of colours


class View(NamedTuple):
    """A view transform under which scans are to look as captured."""

    display: str
    name: str | None  # None takes them for sRGB textures
    working_space: str  # the file's, which a colour table's light is in

    @classmethod
    def of(cls, scene: bpy.types.Scene) -> Self:
        output = scene.render.image_settings
        owner = output if output.color_management == "OVERRIDE" else scene
        name = owner.view_settings.view_transform
        is_texture = render_settings.of(scene).use_view_transform or name in PLAIN_VIEWS or NOT_PICTURES.search(name)
        space = bpy.data.colorspace.working_space if nodes.BLENDER_5 else ""
        return cls(owner.display_settings.display_device, None if is_texture else name, space)


@cache
def colour_table(view: View) -> ColourTable:
    """Return the inverse of a view. The first call adds data briefly, so only the main thread may make it."""
    from splatlod.colour.fitting import fit, of_texture

    if not view.name:
        return of_texture(_as_texture)
    scene: Any = bpy.data.scenes.new(temporary_data.NAME)
    try:
        scene.display_settings.display_device, scene.render.dither_intensity = view.display, 0
        output = scene.render.image_settings
        output.file_format, output.color_depth, output.compression = "PNG", "16", 0
        plain = next(filter(partial(_set_view, scene), PLAIN_VIEWS), None)
        return fit(partial(_shown, scene, view.name), partial(_shown, scene, plain) if plain else None, _as_texture)
    finally:
        bpy.data.batch_remove([scene])
        temporary_data.renew_view_layers()


def _set_view(scene: Any, name: str) -> bool:
    """Choose a view, if the display has it. Blender does not list them."""
    try:
        scene.view_settings.view_transform = name
    except TypeError:
        return False
    return True


def _shown(scene: bpy.types.Scene, view: str, light: Doubles) -> Doubles:
    """Return what a view sends to the scene's display. Python can get that only by saving an image."""
    _set_view(scene, view)
    path, image = temp_folder.path() / "colours.png", _image_of(light, is_data=False)
    image.save_render(str(path), scene=scene)
    bpy.data.images.remove(image)
    saved = bpy.data.images.load(str(path))
    saved.colorspace_settings.is_data = True
    return _take_colours(saved)[: len(light)]


def _as_texture(colours: Doubles) -> Doubles:
    """Return the scene-linear light of sRGB colours."""
    ordinary = bpy.data.images.new(temporary_data.NAME, 1, 1)  # which has the configuration's name for sRGB
    image = _image_of(colours, is_data=True)
    image.pack()
    image.colorspace_settings.name = ordinary.colorspace_settings.name  # which loads it again, as light
    bpy.data.images.remove(ordinary)
    return _take_colours(image)[: len(colours)]


def _image_of(colours: Doubles, *, is_data: bool) -> bpy.types.Image:
    rows = -(-len(colours) // ROW)
    pixels = np.ones((rows * ROW, 4), np.float32)
    pixels[: len(colours), :3] = colours
    image = bpy.data.images.new(temporary_data.NAME, ROW, rows, float_buffer=True, is_data=is_data)
    image.pixels.foreach_set(pixels.ravel())
    return image


def _take_colours(image: bpy.types.Image) -> Doubles:
    """Remove an image, and return its colours."""
    pixels = np.empty(len(image.pixels), np.float32)
    image.pixels.foreach_get(pixels)
    bpy.data.images.remove(image)
    return pixels.reshape(-1, 4)[:, :3].astype(float)
