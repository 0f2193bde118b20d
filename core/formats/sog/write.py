"""Write SOG version 2, which every viewer that knows SOG can open."""

import io
import math
import zipfile
from collections.abc import Iterator

import numpy as np

from ...maths.morton import morton_order
from ...splats import Array, Bytes, Splats, sample
from ..common.bit_packing import to_smallest_three
from ..common.blocks import map_blocks, parallel_map
from ..common.comments import place_comments
from ..common.encodings import log_scales
from ..common.files import Buffer, Json, compact_json
from ..common.losses import Losses
from .codebook import codebook, nearest_codes
from .read import PALETTE_ROW, QUATERNION_TAG

MAX_SPLATS = 80_000_000  # not far above this, Pillow takes an image for a decompression bomb
MAX_PALETTE = 65536


def encode(splats: Splats, losses: Losses) -> Iterator[Buffer]:
    """Yield the bytes of a bundled SOG, with the splats in Morton order."""
    bundle = io.BytesIO()
    with zipfile.ZipFile(bundle, "w") as archive:
        for name, data in encode_files(splats, morton_order(splats.positions), losses).items():
            archive.writestr(zipfile.ZipInfo(name), data)  # undated, so that the same splats give the same bytes
    yield bundle.getbuffer()


def encode_files(splats: Splats, order: Array, losses: Losses) -> dict[str, bytes]:
    """Return the meta.json and the images of a SOG that holds the splats in this order, by file name."""
    if len(splats) > MAX_SPLATS:
        raise ValueError(f"a SOG holds at most {MAX_SPLATS:,} splats. Write SPZ or PLY, or export the scan in parts")
    logs = log_scales(splats.scales)
    dc = splats.sh[:, 0]
    scale_codes, dc_codes = codebook(logs), codebook(dc)
    lowest, highest = _log_bounds(splats, losses)

    def encode_block(rows: slice) -> Bytes:
        chosen = order[rows]
        fractions = (_log_transform(splats.positions[chosen]) - lowest) / np.maximum(highest - lowest, 1e-30)
        high, low = np.divmod(np.rint(fractions * 65535).astype(np.uint16), 256)
        largest, three = to_smallest_three(splats.rotations[chosen])
        pixels = np.full((5, len(chosen), 4), 255, np.uint8)
        pixels[0, :, :3], pixels[1, :, :3] = low, high
        pixels[2, :, :3], pixels[2, :, 3] = np.rint((three.T + 1) * 127.5), QUATERNION_TAG + largest
        pixels[3, :, :3] = nearest_codes(logs[chosen], scale_codes)
        pixels[4, :, :3] = nearest_codes(dc[chosen], dc_codes)
        pixels[4, :, 3] = losses.to_bytes(splats.opacities[chosen] * 255, "opacity")
        return pixels

    names = "means_l.webp", "means_u.webp", "quats.webp", "scales.webp", "sh0.webp"
    images = dict(zip(names, map(_square, np.concatenate(map_blocks(encode_block, len(order)), axis=1)), strict=True))
    meta: Json = {
        "version": 2,
        "asset": {"generator": "Splat LOD"},
        "count": len(order),
        **({"model": "antialiased"} if splats.antialiased else {}),
        **({"comments": comments} if (comments := place_comments(splats)) else {}),
        "means": {"mins": lowest.tolist(), "maxs": highest.tolist(), "files": names[:2]},
        "quats": {"files": names[2:3]},
        "scales": {"codebook": scale_codes.tolist(), "files": names[3:4]},
        "sh0": {"codebook": dc_codes.tolist(), "files": names[4:]},
    }
    if splats.sh[:, 1:].any():
        meta["shN"], palette_images = _encode_harmonics(splats, order)
        images |= palette_images
    encoded = dict(zip(images, parallel_map(_webp, list(images.values())), strict=True))
    return encoded | {"meta.json": compact_json(meta)}


def _log_transform(positions: Array) -> Array:
    """Return sign(x) * log(1 + |x|), in which form SOG stores positions."""
    return np.asarray(np.copysign(np.log1p(np.abs(positions), dtype=np.float64), positions))


def _log_bounds(splats: Splats, losses: Losses) -> tuple[Array, Array]:
    """Return the bounds of the transformed positions, and note if 16 bits are too few for them."""
    lowest, highest = _log_transform(np.array([(axis.min(), axis.max()) for axis in splats.positions.T])).T
    slopes = 1 + np.median(np.abs(sample(splats.positions, 4096)), axis=0)
    losses.check_position_step(float((slopes * (highest - lowest)).max()) / 65535, splats)
    return lowest, highest


def _encode_harmonics(splats: Splats, order: Array) -> tuple[Json, dict[str, Bytes]]:
    """Return the "shN" entry of the meta.json, and the images of the palette and of its labels."""
    from .palette import palette

    size = min(MAX_PALETTE, 2 ** int(math.log2(len(splats))))
    centres, labels = palette(splats.sh[:, 1:].reshape(len(splats), -1), size)
    # Numbered as they first appear, labels mostly count up and neighbouring centres are alike, so both shrink.
    used, firsts, labels = np.unique(labels[order], return_index=True, return_inverse=True)
    appearance = np.argsort(firsts)
    centres = centres[used[appearance]]
    labels = np.argsort(appearance)[labels]
    codes = codebook(centres)
    rest = splats.sh.shape[1] - 1
    images = {
        "shN_centroids.webp": _in_rows(_opaque(nearest_codes(centres, codes).reshape(-1, 3)), PALETTE_ROW * rest),
        "shN_labels.webp": _square(_opaque(labels.astype("<u4").view(np.uint8).reshape(-1, 4)[:, :3])),
    }
    return {"count": len(centres), "bands": splats.degree, "codebook": codes.tolist(), "files": list(images)}, images


def _opaque(rgb: Bytes) -> Bytes:
    """Add an alpha of 255 to pixels (N, 3)."""
    return np.pad(rgb, ((0, 0), (0, 1)), constant_values=255)


def _square(pixels: Bytes) -> Bytes:
    """Lay pixels out in a nearly square image."""
    return _in_rows(pixels, 4 * math.ceil(math.sqrt(len(pixels)) / 4))


def _in_rows(pixels: Bytes, width: int) -> Bytes:
    """Lay pixels out in an image of this width, padded with zeros."""
    return np.pad(pixels, ((0, -len(pixels) % width), (0, 0))).reshape(-1, width, 4)


def _webp(pixels: Bytes) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    # Without `exact`, the colours under an alpha of zero would be changed.
    Image.fromarray(pixels).save(file, "WEBP", lossless=True, exact=True, method=1, quality=20)
    return file.getvalue()
