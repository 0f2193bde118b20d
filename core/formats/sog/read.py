"""Read SOG, versions 1 to 3: a meta.json and lossless images, in which a pixel is a splat."""

import io
import re
from typing import Any

import numpy as np

from ...splats import Array, Bytes, SplatFileError, Splats
from ..common.bit_packing import ROOT_HALF, from_smallest_three
from ..common.blocks import Stored, decode_lazily, parallel_map, set_columns
from ..common.comments import noted_in
from ..common.encodings import BYTE_VALUES, DEGREE_OF_REST, lerp, sigmoid
from ..common.errors import GET_AGAIN, check_count, checking_fields, damaged, unknown_version
from ..common.files import Fetch, Json

PALETTE_ROW = 64  # sets of harmonics in each row of the palette's image
QUATERNION_TAG = 252  # alpha = this + the place of the component that was left out

_SPARE_PIXELS = 2**22  # beyond twice the pixels that are needed, the most that an image may have
_MOST_SPLATS_A_BYTE = 100  # a real scan takes about 12 bytes a splat, but a blank image takes next to none
_COMPONENTS = lerp(-ROOT_HALF, ROOT_HALF, BYTE_VALUES / 255)


def decode(meta: Json, fetch: Fetch) -> Stored:
    """Unpack a SOG's images, and return its splats undecoded."""
    with checking_fields("meta.json"):
        version = version_of(meta)
        if version not in (1, 2, 3):
            raise unknown_version("SOG", version, "versions 1 to 3")
        antialiased = meta.get("model") == "antialiased" or meta.get("antialias") is True
        return _decode(meta, version, fetch).then(noted_in(map(str, meta.get("comments") or []), antialiased))


def version_of(meta: Json) -> Any:
    """Return the version that a meta.json or a lod-meta.json gives. Some writers put it in quotes."""
    version = meta.get("version", 1)
    return int(str(version).partition(".")[0]) if re.fullmatch(r"\s*[0-9]{1,9}(\.0)*\s*", str(version)) else version


def _decode(meta: Json, version: int, fetch: Fetch) -> Stored:
    count = int(meta["count"] if version > 1 else meta["means"]["shape"][0])
    check_count(count)
    names = [meta["means"]["files"][0], meta["means"]["files"][1]]
    names += [meta[key]["files"][0] for key in ("quats", "scales", "sh0")]
    if meta.get("shN"):
        names.append(meta["shN"]["files"][1])
    low, high, quats, scales, sh0, *labels = _splat_images(names, fetch, count)
    palette = _palette(meta["shN"], version, count, fetch) if labels else np.zeros((1, 1, 3), np.float32)
    lowest, highest = (np.array(meta["means"][end], np.float64).reshape(3, 1) for end in ("mins", "maxs"))
    with np.errstate(all="ignore"):
        scale_values, dc_values = np.exp(_byte_values(meta["scales"], 3)), _byte_values(meta["sh0"], 4)
        opacity_values = {1: sigmoid(dc_values[3]), 2: BYTE_VALUES / 255, 3: (BYTE_VALUES / 204) ** 2}[version]

    def decode_block(rows: slice, block: Splats) -> None:
        if labels:
            label = labels[0][rows].view("<u4")[:, 0] & (0xFFFFFF if version == 3 else 0xFFFF)
            palette.take(label, axis=0, out=block.sh, mode="clip")
        steps = 256 * _channels(high[rows]).astype(np.uint16) + _channels(low[rows])
        logs = lerp(lowest, highest, steps * (1 / 65535)).astype(np.float32)
        set_columns(block.positions, np.copysign(np.expm1(np.abs(logs)), logs))
        set_columns(block.rotations, _exponential_map(quats[rows]) if version == 3 else _smallest_three(quats[rows]))
        block.opacities[:] = opacity_values.take(sh0[rows, 3])
        for channel in range(3):
            block.scales[:, channel] = scale_values[channel].take(scales[rows, channel])
            block.sh[:, 0, channel] = dc_values[channel].take(sh0[rows, channel])

    return decode_lazily(count, DEGREE_OF_REST[palette.shape[1] - 1], decode_block)


def _image(name: str, data: memoryview, needed: int) -> Bytes:
    """Return an image as (height, width, 4) bytes, which are data: no colour profile or premultiplying applies."""
    from PIL import Image, WebPImagePlugin  # noqa: F401 - or Pillow would import all its plugins in search of it

    try:
        image = Image.open(io.BytesIO(data), formats=["WEBP", "PNG"])
        if image.width * image.height > 2 * needed + _SPARE_PIXELS:
            raise damaged(f"the image {name!r} is far larger than its splats need")
        return np.asarray(image if image.mode == "RGBA" else image.convert("RGBA"))
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise SplatFileError(f"the image {name!r} is damaged or too large. Export it as a streamed SOG.") from error
    except (EOFError, OSError, SyntaxError, ValueError) as error:
        raise SplatFileError(f"the image {name!r} is cut short or damaged. {GET_AGAIN}") from error


def _splat_images(names: list[str], fetch: Fetch, count: int) -> list[Bytes]:
    """Return the pixels (at least count, 4) of each image."""
    files = {name: fetch(name) for name in names}
    if count > _SPARE_PIXELS + _MOST_SPLATS_A_BYTE * sum(map(len, files.values())):
        raise damaged(f"it claims {count:,} splats, far more than its images can hold")
    images = parallel_map(lambda name: _image(name, files[name], count).reshape(-1, 4), names)
    for name, pixels in zip(names, images, strict=True):
        if len(pixels) < count:
            raise damaged(f"it claims {count:,} splats but the image {name!r} holds only {len(pixels):,}")
    return images


def _byte_values(entry: Json, channels: int) -> Array:
    """Return what each byte stands for (channels, 256): from a codebook, or in version 1 from a range."""
    if "codebook" not in entry:
        lowest, highest = (np.array(entry[end], np.float32).reshape(-1, 1) for end in ("mins", "maxs"))
        return np.broadcast_to(lerp(lowest, highest, BYTE_VALUES / 255), (channels, 256))
    codebook = np.array(entry["codebook"], np.float32)
    if entry["codebook"][0] is None:  # how JavaScript writes minus infinity
        codebook[0] = codebook[1] + (codebook[1] - codebook[-1]) / 255
    return np.broadcast_to(codebook.take(np.arange(256), mode="clip"), (channels, 256))


def _palette(entry: Json, version: int, count: int, fetch: Fetch) -> Array:
    """Return the sets of harmonics (sets + 1, K, 3), with DC left at zero. The last is zero, for bad labels."""
    image = _image(entry["files"][0], fetch(entry["files"][0]), 24 * count)
    rest, spare = divmod(image.shape[1], PALETTE_ROW)
    if spare or rest not in DEGREE_OF_REST:
        raise damaged(f"its palette of harmonics is {image.shape[1]} pixels wide, which fits no degree")
    codes = image.reshape(-1, rest, 4)[: entry.get("count") if version > 1 else None]
    palette = np.zeros((len(codes) + 1, rest + 1, 3), np.float32)
    with np.errstate(all="ignore"):
        for channel, values in enumerate(_byte_values(entry, 3)):
            palette[:-1, 1:, channel] = values.take(codes[..., channel])
    return palette


def _channels(pixels: Bytes) -> Bytes:
    """Return the red, green and blue (3, N) of pixels (N, 4)."""
    return np.ascontiguousarray(pixels.T[:3])


def _smallest_three(pixels: Bytes) -> list[Array]:
    """Decode the rotations of versions 1 and 2, as columns w, x, y and z."""
    tagged = pixels[:, 3] >= QUATERNION_TAG  # any other pixel is taken as no rotation
    return from_smallest_three((pixels[:, 3] & 3) * tagged, _COMPONENTS.take(_channels(pixels)) * tagged)


def _exponential_map(pixels: Bytes) -> list[Array]:
    """Decode the rotations of version 3, as columns w, x, y and z."""
    vectors = (_channels(pixels) - np.float32(128)) / 127
    lengths = np.sqrt(np.square(vectors).sum(axis=0))
    angles = lengths * np.float32(np.pi / 2)
    return [np.cos(angles), *(vectors * (np.sin(angles) / np.maximum(lengths, 1e-9)))]
