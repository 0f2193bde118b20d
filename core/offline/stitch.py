"""Render a frame through a lens that distorts, by stitching pinhole frames.

Colours are interpolated. All else is taken from the nearest pixel, so that no depth is blended across an edge.
"""

from dataclasses import fields, replace
from functools import partial

import numpy as np

from ..camera import Camera
from ..checks import check_type
from ..images.frame import DEPTHS, Frame
from ..options import Options
from ..raster import frame as pinhole
from ..raster.cpu.deep_layers import ALPHA, DEPTH
from ..raster.cpu.surfaces import NO_PLACEMENT
from ..raster.cpu.tile_pixels import make_images
from ..raster.placement import SceneLike, placements_of
from ..runtime.jit import Array, kernel
from ..runtime.threads import in_chunks
from ..splats import Floats
from .deep_image import DeepImage
from .film import match_layers
from .projections.base import Face
from .projections.distorted import faces_of

_EMPTY = {**dict.fromkeys(DEPTHS, np.inf), "placements": NO_PLACEMENT}  # where nothing shows, if not zero


def render(
    scene: SceneLike,
    camera: Camera,
    options: Options = Options(),  # noqa: B008 (it is frozen)
    *,
    limit: Floats | None = None,
    out: Floats | None = None,
    out_layers: Floats | None = None,
) -> Frame:
    """Draw a scan, or several placements in one depth order, through any lens.

    `limit` (H, W) is the depth of opaque surfaces, which hide the splats beyond them.
    `out` becomes the frame's `rgba`, and `out_layers` its `layers`.
    """
    if not (isinstance(camera, Camera) and camera.distortion):
        return pinhole.render(scene, camera, options, limit=limit, out=out, out_layers=out_layers)
    check_type(options, Options, "options")
    images, placements = make_images(camera.size, options, limit, out, out_layers), placements_of(scene)
    images.rgba[:], images.layers[:] = 0, 0
    totals, greatest = np.zeros((2, len(images.pixels)), np.float32)  # of each pixel's weights
    picked: dict[str, Array] = {}
    drawn, chosen, pending = 0, None, 0
    for face in faces_of(camera):
        hidden = None if limit is None else _limit_of(face, camera, images.limit)
        frame, sources = pinhole.render(placements, face.camera, options, limit=hidden), np.empty_like(face.pixels)
        add = partial(_add_face, frame.rgba, face.pixels, face.positions, face.weights, images.pixels, totals, greatest)
        in_chunks(partial(add, sources), len(sources), 1 << 15, options.threads)
        _pick(frame, face, sources, picked, camera.size)
        if frame.layers is not None:
            _pick_layers(frame.layers, face, sources, images.layer_pixels)
        drawn, pending = drawn + frame.drawn, max(pending, frame.pending)
        chosen = None if frame.chosen is None else max(chosen or 0, frame.chosen)
    layers = images.layers if options.layers else None
    if layers is not None:
        match_layers(DeepImage(images.rgba, images.rgba[..., :1], layers), options.threads)
    return replace(frame, rgba=images.rgba, layers=layers, drawn=drawn, chosen=chosen, pending=pending, **picked)


def _limit_of(face: Face, camera: Camera, limit: Floats) -> Floats:
    """Return a camera's `limit` as one of its faces sees it."""
    _, steps = replace(face.camera, view=face.camera.view @ camera.pose).pixel_rays()
    places = np.nan_to_num(replace(camera, view=np.eye(4)).to_pixels(steps)).clip(0, np.subtract(camera.size, 1))
    is_fisheye = camera.distortion and camera.distortion.fisheye
    depths = np.linalg.norm(steps, axis=-1) if is_fisheye else steps[..., 2].clip(1e-9)
    return np.asarray(limit[places[..., 1].astype(np.intp), places[..., 0].astype(np.intp)] / depths, np.float32)


def _pick(frame: Frame, face: Face, sources: Array, picked: dict[str, Array], size: tuple[int, int]) -> None:
    """Copy the pixels `sources` of a face's images, but for its colours and layers, to those that are `picked`."""
    for name in (field.name for field in fields(frame) if field.name not in ("rgba", "layers")):
        if isinstance(image := getattr(frame, name), np.ndarray):
            if name not in picked:
                picked[name] = np.full((*size[::-1], *image.shape[2:]), _EMPTY.get(name, 0), image.dtype)
            whole, part = (pixels.reshape(-1, image[0, 0].size) for pixels in (picked[name], image))
            _copy_pixels(part, sources, face.depth_scales[: len(sources) * (name in DEPTHS)], whole, face.pixels)


def _pick_layers(layers: Floats, face: Face, sources: Array, picked: Floats) -> None:
    taken = sources >= 0
    values = layers.reshape(len(layers), -1, layers.shape[-1])[:, sources[taken]]
    values[..., DEPTH:] *= face.depth_scales[taken, None]
    picked[:, face.pixels[taken]] = values


@kernel
def _add_face(
    image: Array,
    pixels: Array,
    positions: Array,
    weights: Array,
    mean: Array,
    totals: Array,
    greatest: Array,
    sources: Array,
    start: int,
    stop: int,
) -> None:
    """Resample some of a face's colours bilinearly, into the weighted mean of the faces so far.

    `sources` gets the nearest of its pixels that shows anything, or -1 where an earlier face has more weight.
    """
    one = np.float32(1)
    for i in range(start, stop):
        x, y, pixel = positions[0, i] - np.float32(0.5), positions[1, i] - np.float32(0.5), pixels[i]
        left, top = int(x), int(y)
        right, below = x - np.float32(left), y - np.float32(top)
        taps = (one - right) * (one - below), right * (one - below), (one - right) * below, right * below
        colours = image[top, left], image[top, left + 1], image[top + 1, left], image[top + 1, left + 1]
        totals[pixel] += weights[i]
        share = weights[i] / totals[pixel]
        for channel in range(4):
            upper = taps[0] * colours[0][channel] + taps[1] * colours[1][channel]
            lower = taps[2] * colours[2][channel] + taps[3] * colours[3][channel]
            mean[pixel, channel] += share * (upper + lower - mean[pixel, channel])
        nearest, most = 0, np.float32(0)
        for tap in range(4):
            weight = taps[tap] if colours[tap][ALPHA] > 0 else np.float32(0)
            nearest, most = (tap, weight) if weight > most else (nearest, most)
        weight = weights[i] if most > 0 else np.float32(0)
        sources[i] = (top + nearest // 2) * image.shape[1] + left + nearest % 2 if weight > greatest[pixel] else -1
        greatest[pixel] = max(greatest[pixel], weight)


@kernel
def _copy_pixels(image: Array, sources: Array, scales: Array, picked: Array, pixels: Array) -> None:
    """Copy pixels of one image to those of another, each times its scale if there are any."""
    for i, source in enumerate(sources):
        for channel in range(image.shape[1] if source >= 0 else 0):
            picked[pixels[i], channel] = image[source, channel] * (scales[i] if len(scales) else 1)
