"""The PLY that trainers write, after the original 3DGS code, in its many dialects."""

from dataclasses import replace
from functools import partial

import numpy as np

from ...coordinates import ZERO, Point, origin_among
from ...splats import Array, SplatFileError, Splats, sample
from ..common.blocks import Stored, decode_lazily, set_columns, set_rows
from ..common.comments import noted_in
from ..common.encodings import DEGREE_OF_REST, copy_rest_by_channel, dc_of, log_scales, rest_count, sigmoid
from ..common.files import Buffer, ScanFile
from ..common.losses import Losses
from . import compressed
from .container import POSITION, Columns, Ply, header, numbered_rest, rest_names

_SCALE = ["scale_0", "scale_1", "scale_2"]
_ROTATION = ["rot_0", "rot_1", "rot_2", "rot_3"]
_DC = ["f_dc_0", "f_dc_1", "f_dc_2"]
_RGB = ["red", "green", "blue"]
_OPACITIES = ["opacity", "opacity_linear", "alpha"]
# Columns of Spacetime Gaussians and other 4D splats. A time alone may be a scanner's, so it needs a motion beside it.
_FOUR_D = {"trbf_center", "trbf_scale", "motion_0", "omega_0", "scale_3", "scale_t", "t_scale", "rot_r_0"}
_TIMES, _MOTIONS = {"t", "time"}, {"vx", "velocity_x", "velocity_0", "motion_x", "duration", "dt", "sigma_t"}
_MAX_LOGIT = 30  # stands for an opacity of exactly 1, as not every reader takes infinity
_EXPORT_SPLATS = "Export the scan from its trainer as a Gaussian-splat PLY."


def open_file(file: ScanFile) -> Stored:
    """Check a PLY, plain or compressed, and return its splats undecoded."""
    ply = Ply(file.data)
    if "codebook_centers" in ply.elements:
        raise SplatFileError(f"it is a reduced PLY with codebooks, which cannot be read. {_EXPORT_SPLATS}")
    if "vertex" not in ply.elements or not ply.elements["vertex"].count:
        raise SplatFileError(f"it holds no splats, as it has no vertices. {_EXPORT_SPLATS}")
    is_compressed = "packed_position" in ply.elements["vertex"].columns
    stored = compressed.decode(ply) if is_compressed else _decode_plain(ply)
    return stored.then(noted_in(ply.comments))


def _decode_plain(ply: Ply) -> Stored:
    """Return the undecoded splats of a PLY that has a column for each number."""
    _check_columns(ply)
    present = ply.elements["vertex"].columns.keys()
    rest = rest_names(ply.elements["vertex"])
    scales = [name for name in _SCALE if name in present]  # 2DGS has two, and is flat along the third
    table = ply.table("vertex")
    white = None if present >= set(_DC) else _full_value(table["red"])
    opaque = _full_value(table["alpha"]) if "alpha" in present else 1
    origin = _origin(table)

    def decode_block(rows: slice, block: Splats) -> None:
        stored = Columns(table[rows])
        if any(origin):
            set_columns(block.positions, [table[name][rows] - at for name, at in zip(POSITION, origin, strict=True)])
        else:
            stored.pick(POSITION, block.positions)
        block.scales[:, : len(scales)] = np.exp(stored.pick(scales))
        stored.pick(_ROTATION, block.rotations)
        if "opacity" in present:
            block.opacities[:] = sigmoid(stored["opacity"])
        else:
            block.opacities[:] = stored["opacity_linear"] if "opacity_linear" in present else stored["alpha"] / opaque
        stored.pick((_RGB if white else _DC) + rest, block.sh.reshape(len(block), -1))
        if white:
            block.sh[:, 0] = dc_of(block.sh[:, 0] / white)
        if "filter_3D" in present:
            _apply_mip_filter(block, stored["filter_3D"])

    return decode_lazily(len(table), DEGREE_OF_REST[len(rest) // 3], decode_block).then(partial(replace, origin=origin))


def _origin(table: Array) -> Point:
    """Return where positions are measured from. Only those that have more than 32 bits gain by an origin."""
    if all(np.can_cast(table.dtype[name], np.float32) for name in POSITION):
        return ZERO
    with np.errstate(all="ignore"):
        return origin_among(np.column_stack([sample(table[name], 256) for name in POSITION]))


def _check_columns(ply: Ply) -> None:
    """Refuse a PLY that lacks the columns of splats, saying what it holds instead."""
    present = ply.elements["vertex"].columns.keys()
    if not present & {*_SCALE, *_ROTATION}:
        if "face" in ply.elements and ply.elements["face"].count:
            raise SplatFileError("it is a mesh, not Gaussian splats. Open it with File > Import > Stanford PLY.")
        raise SplatFileError(f"it is a plain point cloud, with no sizes or rotations of splats. {_EXPORT_SPLATS}")
    colour = _RGB if present >= set(_RGB) else _DC
    opacity = [] if present & set(_OPACITIES) else ["opacity"]
    if missing := [name for name in POSITION + _SCALE[:2] + _ROTATION + colour + opacity if name not in present]:
        raise SplatFileError(f"its splats have no {', '.join(missing)}. {_EXPORT_SPLATS}")
    if present & _FOUR_D or (present & _TIMES and present & _MOTIONS):
        raise SplatFileError(
            "it holds 4D splats that move and fade, such as Spacetime Gaussians, which cannot be read. "
            "Export one PLY for each frame, and play those as a sequence."
        )


def _full_value(column: Array) -> int:
    """Return what stands for white, or for opaque. Float columns run to 1, or to 255 if they were once bytes."""
    if column.dtype.kind == "f":
        return 255 if (column[np.isfinite(column)] > 16).any() else 1
    return 65535 if column.dtype.name == "uint16" else 255


def _apply_mip_filter(block: Splats, widths: Array) -> None:
    """Apply the 3D filter of Mip-Splatting (Yu et al. 2024): widen each splat, and fade it to keep its weight."""
    widened = np.hypot(block.scales, widths[:, None])
    block.opacities[:] *= np.where(widened > 0, block.scales / widened, 1).prod(axis=1)
    block.scales[:] = widened


def encode_head(like: Splats, count: int, most: int) -> bytes:
    """Return the header for `count` splats of the degree and rule of `like`.

    Its length is the same for any count up to `most`, so that it can be corrected once the rows are written.
    """
    columns = dict.fromkeys(_names(like.degree), "float") | dict.fromkeys(
        POSITION if any(like.origin) else [], "double"
    )
    return header({"vertex": (str(count).zfill(len(str(most))), columns)}, like)


def encode_rows(block: Splats, losses: Losses) -> Buffer:
    """Return the rows of a block of splats."""
    table = np.zeros((len(block), len(_names(block.degree))), "<f4")
    set_rows(table[:, :3], block.positions)
    table[:, 6:9] = block.sh[:, 0]
    copy_rest_by_channel(block, table[:, 9:-8])
    opacities = losses.clip(block.opacities, 0, 1, "opacity")
    table[:, -8] = np.clip(np.log(opacities / (1 - opacities)), -_MAX_LOGIT, _MAX_LOGIT)
    set_rows(table[:, -7:-4], log_scales(block.scales))
    set_rows(table[:, -4:], block.rotations)
    if any(block.origin):
        return np.hstack(
            [np.ascontiguousarray(block.positions + np.array(block.origin), "<f8").view("<f4"), table[:, 3:]]
        ).data
    return table.data


def _names(degree: int) -> list[str]:
    """Return the original trainer's columns, unused normals included, since some readers expect exactly those."""
    return [*POSITION, "nx", "ny", "nz", *_DC, *numbered_rest(3 * rest_count(degree)), "opacity", *_SCALE, *_ROTATION]
