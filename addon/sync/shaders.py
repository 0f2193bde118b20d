"""Sum up the shader nodes of a material, a lamp or a world as the few numbers that light a scan."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np
from splatlod.light.surroundings import Colour, Material
from splatlod.splats import Doubles, Floats

from . import materials
from .node_inputs import Source, output_of

SMOOTH = 0.35  # a surface that is rougher shows no picture
TEXTURED = 0.4  # the colour that a texture is taken to have
GLASS = 0.93  # the share of light that passes one of its surfaces
COLOUR, EMISSION, PASSES = range(3)  # the rows of a shader's sum
GLOSSY = {"BSDF_GLOSSY", "BSDF_ANISOTROPIC", "BSDF_METALLIC"}


class ShaderReader:
    """Reads shaders for one engine. It reads each image only once."""

    def __init__(self, engine: str) -> None:
        self.engine = engine
        self._images: dict[object, Floats] = {}

    def material(self, material: bpy.types.Material | None) -> Material:
        if material and materials.is_volume(material, self.engine):
            return Material(passes=(1.0, 1.0, 1.0))
        if not (surface := output_of(material, self.engine)):
            return Material(_colour(material.diffuse_color)) if material else Material()
        found = _Sum(self._pixels, 0.0)
        colour, emission, passes = map(_colour, found.shader(surface))
        return Material(colour, emission, passes, found.mask, found.mirrors, found.refracts)

    def emission(self, owner: Any, default: Any) -> tuple[Colour, bool]:
        """Return the light of a lamp's or a world's nodes, or the default, and whether it is the same all over."""
        found, surface = _Sum(self._pixels, 1.0), output_of(owner, self.engine)
        return _colour(found.shader(surface)[EMISSION] if surface else default), not found.guessed

    def _pixels(self, image: Any) -> Floats:
        if (key := (image.session_uid, image.filepath)) not in self._images:
            self._images[key] = _small_pixels(image)
        return self._images[key]


class _Sum:
    """Goes through one shader's nodes, and notes what it meets."""

    def __init__(self, pixels: Callable[[Any], Floats], strength: float) -> None:
        """`strength` is the guess at an emission's that nodes work out."""
        self._pixels, self._strength = pixels, strength
        self.mask: Floats | None = None
        self.mirrors = self.refracts = self.guessed = False

    def shader(self, source: Source) -> Doubles:
        """Return a shader's COLOUR, EMISSION and PASSES."""
        rows, kind = np.zeros((3, 3)), source.type
        if kind == "MIX_SHADER":
            return self._mix(source.input(0), self.shader(source.input(1)), self.shader(source.input(2)))
        if kind == "ADD_SHADER":
            return self.shader(source.input(0)) + self.shader(source.input(1))
        if kind == "BSDF_PRINCIPLED":
            return self._mix(source.input("Alpha"), np.outer(np.eye(3)[PASSES], np.ones(3)), self._principled(source))
        if kind in ("EMISSION", "BACKGROUND"):
            rows[EMISSION] = self._glow(source.input("Color"), source.input("Strength"))
        elif kind == "BSDF_TRANSPARENT":
            rows[PASSES] = self._value(source.input("Color"), 1.0)
        elif kind in ("BSDF_GLASS", "BSDF_REFRACTION"):
            rows[PASSES] = GLASS * self._value(source.input("Color"), 1.0)
            self.refracts = True
            self.mirrors |= kind == "BSDF_GLASS" and self._is_smooth(source.input("Roughness"))
        elif kind and (kind.startswith("BSDF") or kind in ("SUBSURFACE_SCATTERING", "EEVEE_SPECULAR")):
            rows[COLOUR] = self._value(source.input(0), TEXTURED)
            self.mirrors |= kind in GLOSSY and self._is_smooth(source.input("Roughness"))
        elif kind and kind != "HOLDOUT":  # a colour that is linked as a shader glows
            rows[EMISSION] = self._glow(source, None)
        return rows

    def _principled(self, source: Source) -> Doubles:
        colour, clear = (self._value(source.input(name), TEXTURED) for name in ("Base Color", "Transmission Weight"))
        has_coat = self._value(source.input("Coat Weight"), 1.0).any()
        has_smooth_coat = has_coat and self._is_smooth(source.input("Coat Roughness"))
        self.mirrors |= has_smooth_coat or self._is_smooth(source.input("Roughness"))
        self.refracts |= bool(clear.any())
        emission = self._glow(source.input("Emission Color"), source.input("Emission Strength"))
        return np.array([colour * (1 - clear), emission, GLASS * np.sqrt(colour.clip(0)) * clear])

    def _mix(self, factor: Source, first: Doubles, second: Doubles) -> Doubles:
        """Mix two shaders. An image that cuts holes in one becomes the mask."""
        is_clear = [bool((rows[PASSES] > 0.99).all()) for rows in (first, second)]
        if factor.type == "TEX_IMAGE" and factor.node.image and is_clear[0] != is_clear[1]:
            pixels = self._pixels(factor.node.image.original)
            share = pixels[..., 3] if factor.socket.name == "Alpha" else pixels[..., :3].mean(axis=2)
            self.mask = share if is_clear[0] else 1 - share
            return second if is_clear[0] else first
        return np.asarray(first + self._value(factor, 0.5).mean().clip(0, 1) * (second - first))

    def _glow(self, colour: Source, strength: Source | None) -> Doubles:
        times = self._value(strength, self._strength).mean() if strength else 1.0
        if times and colour.type == "TEX_IMAGE" and colour.node.image:
            self.guessed, pixels = True, self._pixels(image := colour.node.image.original)[..., :3]
            return np.asarray(times * (pixels if image.is_float else pixels**2.2).mean(axis=(0, 1)))
        return np.asarray(times * self._value(colour, TEXTURED)) if times else np.zeros(3)

    def _is_smooth(self, roughness: Source) -> bool:
        return bool(self._value(roughness, 0.0).mean() < SMOOTH)

    def _value(self, source: Source, guess: float) -> Doubles:
        """Return a number or a colour as three numbers, or the guess if it varies."""
        if source.type == "LIGHT_PATH" and source.socket.name.startswith("Is "):
            return np.full(3, float(source.socket.name in ("Is Diffuse Ray", "Is Shadow Ray")))
        if source.type in (None, "RGB", "VALUE"):
            return np.resize(np.array(source.socket.default_value, float), 4)[:3]
        self.guessed = True
        if source.type in ("LIGHT_FALLOFF", "TEX_IES"):
            return self._value(source.input("Strength"), guess)
        if source.type == "BLACKBODY":
            return _blackbody(self._value(source.input(0), 6500)[0])
        return np.full(3, guess)


def _blackbody(kelvin: float) -> Doubles:
    """Return a temperature's colour, roughly: Planck's law at three wavelengths, with 6500 K as white."""
    exponents = 14388 / np.array([0.61, 0.55, 0.45])
    colour = np.expm1(exponents / 6500) / np.expm1(exponents / max(kelvin, 800))
    return np.asarray(colour / (colour @ (0.2126, 0.7152, 0.0722)))


def _small_pixels(image: Any) -> Floats:
    """Return an image's (H, W, 4) pixels, a few hundred to a side. A missing one is white."""
    (width, height), pixels = image.size, np.empty(len(image.pixels), np.float32)
    if not len(pixels):
        return np.ones((1, 1, 4), np.float32)
    image.pixels.foreach_get(pixels)
    step = max(min(width, height) // 256, 1)
    return np.asarray(pixels.reshape(height, width, -1)[::step, ::step].take(range(4), axis=2, mode="clip"))


def _colour(values: Any) -> Colour:
    red, green, blue = (max(float(value), 0.0) for value in values[:3])
    return red, green, blue
