"""Make the sheets' meshes, and the textures of their opacity."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from ...camera import Camera
from ...maths.points import moved
from ...runtime.jit import Array, inline, kernel
from ...runtime.threads import in_chunks
from ...splats import Floats, Mask
from ..deep_image import FIRST_MASK, DeepImage
from ..projections.base import Projection
from .glow import Glow
from .grid import Grid
from .plan import Sheet, SheetPlan, SheetSet

_APART = 2e-5  # of their depth, between any two sheets, so that no ray meets both at once
_SKIRT = 0.25  # of the picture's longer side, by which the sheets run on past its edges for a blur or another eye
_PEEPING = 4  # pixels between those at which a nearly opaque sheet lets the world be seen. Rays end at the rest
_NEARLY_OPAQUE = 0.12  # a transmittance


def sheet_sets(
    deep: DeepImage,
    shares: Floats,
    grid: Grid,
    camera: Projection,
    plan: SheetPlan,
    glow: Glow | None,
    threads: int | None,
) -> Iterator[SheetSet]:
    """Yield a set for each of the plan's masks that shows in the grid, or without masks, one for all the scans."""
    alphas, masks = shares[..., 3], deep.mattes[..., FIRST_MASK:][..., plan.masks.start : plan.masks.stop]
    total, before = masks.sum(axis=2) + np.float32(1e-30), np.zeros(camera.size[::-1], np.float32)
    for number in range(max(len(plan.masks), 1)):
        after = before + (masks[..., number] / total if plan.masks else np.float32(1))
        opacities, used = np.zeros((*before.shape, 4), np.uint8), np.zeros((len(shares), *grid.cells.shape), bool)
        find = partial(_find_opacities, alphas, before, after, grid, plan.has_parallax, opacities, used)
        in_chunks(find, len(before), 32, threads)
        before = after
        if used.any():
            rows, columns = (np.flatnonzero(used.any(axis=(0, axis)))[[0, -1]] + (0, 1) for axis in (2, 1))
            (top, bottom), (left, right) = rows * grid.step, columns * grid.step
            texture = opacities[top:bottom, left:right][::-1]
            corner, size = (left, top + len(texture)), (texture.shape[1], -len(texture))
            depths = grid.depths * (1 + _APART * (number + max(len(plan.masks), 1) * np.arange(len(shares))))
            sheets = [_mesh(camera, grid.step, depths[..., n], used[n], corner, size, glow) for n in range(len(shares))]
            yield SheetSet(number, sheets, np.ascontiguousarray(texture))


def _mesh(
    camera: Projection,
    step: int,
    depths: Array,
    cells: Mask,
    corner: tuple[int, int],
    size: tuple[int, int],
    glow: Glow | None,
) -> Sheet:
    """Return a quad for each cell, and for a ring round the picture. The texture has `size` pixels from `corner`."""
    is_flat = isinstance(camera, Camera)
    skirt = _SKIRT * max(camera.size) if is_flat else 2
    across, down = (np.r_[-skirt, 0:side:step, side, side + skirt] for side in camera.size)
    rows, columns = np.nonzero(np.pad(cells, 1, "edge"))
    corners = (rows * len(across) + columns)[:, None] + (0, len(across), len(across) + 1, 1)
    used, quads = np.unique(corners, return_inverse=True)
    rows, columns = np.divmod(used, len(across))
    x, y, depths = across[columns], down[rows], np.pad(depths, 1, "edge")[rows, columns, None]
    starts, steps = camera.camera_rays(x, y)
    vertices = moved(starts + steps * depths, np.linalg.inv(camera.view))
    places = np.column_stack([(x - corner[0]) / size[0], (y - corner[1]) / size[1], np.ones(len(x))])
    places *= 1 if getattr(camera, "orthographic", False) else depths
    return Sheet(
        vertices.astype(np.float32),
        places.astype(np.float32),
        quads.reshape(-1, 4).astype(np.int32),
        glow.at(x, y) if glow else None,
    )


@kernel
def _find_opacities(
    alphas: Array,
    before: Array,
    after: Array,
    grid: Grid,
    closes: bool,
    opacities: Array,
    used: Array,
    start: int,
    stop: int,
) -> None:
    """Fill some rows of the texture of the set that has the part of each sheet from `before` to `after`.

    If it `closes` the gaps that another eye would see through, the far sheet goes on behind what is opaque.
    """
    for y in range(start, stop):
        for x in range(opacities.shape[1]):
            if grid.cells[y // grid.step, x // grid.step] and after[y, x] > before[y, x]:
                left = 1.0
                for sheet in range(len(alphas)):
                    share = alphas[sheet, y, x]
                    reaching, passing = _passed(left - share * before[y, x]), _passed(left - share * after[y, x])
                    left -= share
                    level = round(255 * (1 - passing / reaching)) if reaching else 0
                    if passing and y % _PEEPING == x % _PEEPING == 0:
                        level = min(level, 254)
                    elif closes and not reaching and sheet == len(alphas) - 1:
                        level = 255
                    opacities[y, x, sheet] = level
                    if level:
                        used[sheet, y // grid.step, x // grid.step] = True


@inline
def _passed(transmittance: float) -> float:
    """Return what the sheets let through. In linear light, the few per cent that a scanned wall does would glare."""
    return transmittance * min(transmittance / _NEARLY_OPAQUE, 1.0) ** 2 if transmittance > 1.5 / 255 else 0.0
