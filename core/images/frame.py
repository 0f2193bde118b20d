"""A rendered picture, with its passes."""

import io
import os
from dataclasses import dataclass, fields
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from ..runtime.atomic_files import replacing
from ..splats import Array, Floats, Mask
from .pixels import Background, colour_bytes, depth_steps, linear, mask_numbers, normal_bytes

if TYPE_CHECKING:
    from PIL.Image import Image

DEPTHS = "depth", "median_depth"


@dataclass(frozen=True, eq=False, repr=False)
class Frame:
    """A rendered picture. Every image has its top row first, and is None unless `Options` asked for it."""

    rgba: Floats  # (H, W, 4), premultiplied, sRGB-encoded
    depth: Floats | None  # (H, W), the mean planar depth of what shows; infinite where nothing does
    # (3, H, W, 6), near to far: each layer's part of `rgba`, its mean depth, and the deviation of its depth
    layers: Floats | None
    drawn: int  # splats blended; one that lies in several tiles counts in each
    chosen: int | None  # splats in the frame under `Options.budget`, hidden ones included
    pending: int  # without `Options.wait`, parts of streamed scans that are still loading; draw again to refine
    median_depth: Floats | None = None  # (H, W), the planar depth at which each pixel turns half opaque, or infinity
    normals: Floats | None = None  # (H, W, 3), of unit length in the world, facing the camera; or zero, likewise
    placements: Array | None = None  # (H, W) int32, the number of the placement at the median depth, or -1

    def __repr__(self) -> str:
        return f"<Frame {self.rgba.shape[1]}x{self.rgba.shape[0]}: {', '.join(self._images())}>"

    def _repr_png_(self) -> bytes:
        """Return what a notebook shows."""
        return _encoded(self.to_uint8(), "frame.png")

    def mask(self, placement: int) -> Mask:
        """Return the pixels that show a placement, which is given by its place in the scene's list."""
        if not isinstance(placement, Integral):
            raise ValueError(f"placement must be a place in the scene's list, from 0, not {placement!r}")
        if self.placements is None:
            raise ValueError("this frame has no masks. Draw it with Options(masks=True)")
        return np.asarray(self.placements == placement)

    def to_uint8(self, background: Background = "black") -> Array:
        """Return the colours in 8 bits: (H, W, 3) over a background, or for None (H, W, 4) with straight alpha."""
        return colour_bytes(self.rgba, background)

    def to_image(self, background: Background = "black") -> "Image":
        """Return `to_uint8` as an image of Pillow's."""
        from PIL import Image

        return Image.fromarray(self.to_uint8(background))

    def save(
        self, path: str | os.PathLike[str], background: Background = "black", depth_scale: float | None = None
    ) -> list[Path]:
        """Write the frame and its passes, making their folder, and return the files.

        An .npz or an .exr holds them all. Any other image has them beside it, as NAME.depth.exr and so on. With a
        `depth_scale`, such as 1000 for millimetres in a scan of metres, those are PNGs, and depths have 16 bits.
        """
        files = self.encode(Path(path), background, depth_scale)
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        for file, content in files.items():
            if isinstance(content, bytes):
                with replacing(file) as draft:
                    draft.write_bytes(content)
            else:
                from . import exr

                exr.write(file, content)
        return list(files)

    def encode(
        self, path: Path, background: Background, depth_scale: float | None
    ) -> dict[Path, bytes | dict[str, Floats]]:
        """Return what `save` writes: each file's bytes, or an EXR's channels."""
        images = self._images()
        if path.suffix.lower() in (".npz", ".exr") and depth_scale is not None:
            raise ValueError(f"{path.name} holds depths as floats, and so takes no depth scale")
        if path.suffix.lower() == ".npz":
            np.savez(file := io.BytesIO(), **images)  # type: ignore[arg-type]
            return {path: file.getvalue()}
        if path.suffix.lower() == ".exr":
            return {path: self._channels()}
        files: dict[Path, bytes | dict[str, Floats]] = {path: _encoded(self.to_uint8(background), path.name)}
        for name in (name for name in (*DEPTHS, "normals") if name in images):
            if depth_scale is None:
                files[path.with_suffix(f".{name}.exr")] = _planes(images[name], "Z" if name in DEPTHS else "RGB")
            else:
                pixels = depth_steps(images[name], depth_scale) if name in DEPTHS else normal_bytes(images[name])
                files[path.with_suffix(f".{name}.png")] = _encoded(pixels, "pass.png")
        if self.placements is not None:
            files[path.with_suffix(".mask.png")] = _encoded(mask_numbers(self.placements), "mask.png")
        return files

    def _images(self) -> dict[str, Array]:
        values = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}

    def _channels(self) -> dict[str, Floats]:
        """Return the channels of one EXR, whose colours are linear and premultiplied."""
        images, alpha = self._images(), self.rgba[..., 3:]
        channels = _planes(np.dstack([linear(self.rgba[..., :3] / np.maximum(alpha, 1e-6)) * alpha, alpha]), "RGBA")
        for name, letters in {"depth": "Z", "median_depth": "Z", "normals": "XYZ", "placements": "X"}.items():
            channels |= _planes(images[name], letters, f"{name}.") if name in images else {}
        return channels


def _planes(image: Array, letters: str, layer: str = "") -> dict[str, Floats]:
    planes = np.atleast_3d(image.astype(np.float32, copy=False))
    return {layer + letter: planes[..., channel] for channel, letter in enumerate(letters)}


def _encoded(pixels: Array, name: str) -> bytes:
    """Return an image file of the type that a name ends with."""
    from PIL import Image

    file = io.BytesIO()
    file.name = name  # which gives Pillow the type
    # Each type takes the settings that it knows. A PNG's usual effort would take several times as long as drawing it.
    try:
        Image.fromarray(pixels).save(file, compress_level=1, quality=95)
    except (ValueError, KeyError):
        raise ValueError(f"{name} must end with the extension of an image, such as .png, .jpg, .exr or .npz") from None
    except OSError as error:
        advice = " Give it a background, or save it as PNG." * (pixels.shape[2:] == (4,))
        raise ValueError(f"{name} cannot be saved: {error}.{advice}") from error
    return file.getvalue()
