"""The scans' part in Blender's own Depth, Mist, Normal, Position, Vector and Object Index passes."""

from collections.abc import Mapping

import numpy as np

from ..raster.cpu.deep_layers import ALPHA, DEPTH
from ..runtime.threads import in_chunks
from ..splats import Doubles, Floats
from . import deep_image as layout
from . import surfaces
from .deep_image import FIRST_MASK, DeepImage
from .shot import Moment, Shot, SurfacePasses


def pack(deep: DeepImage, shot: Shot, passes: SurfacePasses, images: Mapping[str, Floats], threads: int | None) -> None:
    """Fill those of some images, top row first, that are for these passes."""
    moment, (width, height) = shot.middle, shot.size
    depths, across = surfaces.depths_of(deep.layers, threads), np.arange(0.5, width)
    if layout.NORMAL in images:
        rays = moment.camera.rays(across, np.arange(0.5, height))
        images[layout.NORMAL][..., :3] = surfaces.fit(*rays, depths, threads)["normal"]
    depths = np.nan_to_num(depths)

    def pack_rows(start: int, stop: int) -> None:
        layers, down = deep.layers[:, start:stop], np.arange(start + 0.5, stop)
        starts, steps = moment.camera.rays(across, down)
        positions, alpha = starts + steps * depths[start:stop, :, None], deep.rgba[start:stop, :, ALPHA]
        digits = deep.mattes[start:stop, :, FIRST_MASK:][..., passes.digits] > alpha[..., None] / 2
        numbers = (digits @ 2 ** np.arange(len(passes.digits))).clip(max=len(passes.indices) - 1)
        mist = _mist(layers, np.linalg.norm(steps, axis=2), *passes.mist)
        is_surface = alpha - deep.mattes[start:stop, :, layout.HELD_OUT_ALPHA] > 0.5
        planes = depths[start:stop], mist, np.take(passes.indices, numbers), is_surface
        images[layout.SURFACE][start:stop] = np.dstack(planes)
        if layout.POSITION in images:
            images[layout.POSITION][start:stop, :, :3] = positions
        if layout.VECTOR in images:
            pixels, vectors = np.dstack(np.meshgrid(across, down))[is_surface], np.zeros((*alpha.shape, 4))
            for channel, other, sign in zip((0, 2), passes.neighbours, (1, -1), strict=False):
                moved = _located(positions[is_surface], numbers[is_surface], pixels, moment, other) - pixels
                vectors[is_surface, channel : channel + 2] = moved * (sign, -sign)  # Blender's y is up
            images[layout.VECTOR][start:stop] = vectors

    in_chunks(pack_rows, height, 32, threads)


def _mist(layers: Floats, lengths: Doubles, start: float, depth: float, power: float) -> Doubles:
    """Return the mean mist of each pixel's layers, where a unit of depth is so long."""
    mists = ((layers[..., DEPTH] * lengths - start) / max(depth, 1e-20)).clip(0, 1) ** power
    return np.asarray((mists * layers[..., ALPHA]).sum(axis=0) / (layers[..., ALPHA].sum(axis=0) + 1e-30))


def _located(positions: Doubles, numbers: Doubles, pixels: Doubles, now: Moment, then: Moment) -> Doubles:
    """Return where in the picture points of some placements are at another moment."""
    matrices = (then.camera.view @ then.matrices @ np.linalg.pinv(now.matrices))[numbers.astype(int), :3]
    return then.camera.locate((matrices[..., :3] @ positions[..., None])[..., 0] + matrices[..., 3], pixels)
