"""Take numbers from the objects of a JSON file, or say what is wrong with them."""

import json
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from ...checks import affine
from ...splats import Doubles

Entry = Mapping[str, Any]
Size = tuple[int, int]

_MOST_BYTES = 1 << 28  # about 300,000 cameras


def parsed(path: Path) -> Any:
    if path.stat().st_size > _MOST_BYTES:
        raise ValueError(f"{path} is over 256 MiB, which is too large for a list of cameras")
    try:
        return json.loads(path.read_bytes())
    except (RecursionError, ValueError) as error:
        raise ValueError(f"{path} is not JSON: {error}") from error


def numbers(entry: Entry, key: str, *shape: int) -> Doubles:
    """Return an entry's value as finite numbers of this shape, or raise ValueError."""
    if key not in entry:
        raise ValueError(f'"{key}" is missing')
    try:
        values = np.array(entry[key], float).reshape(shape)
    except (OverflowError, TypeError, ValueError):
        values = np.array(math.nan)
    if not np.isfinite(values).all():
        wanted = f"{math.prod(shape)} numbers".replace("-4", "rows of 4") if shape else "a number"
        raise ValueError(f'"{key}" must be {wanted}, not {json.dumps(entry[key])[:60]}')
    return values


def number(entry: Entry, key: str, default: float | None = None) -> float:
    return float(numbers(entry, key)) if key in entry or default is None else default


def matrix(entry: Entry, key: str) -> Doubles:
    """Return an entry's matrix of three or four rows as a 4x4."""
    return affine(np.vstack([numbers(entry, key, -1, 4), (0, 0, 0, 1)])[:4], f'"{key}"')


def rounded_size(size: Any) -> Size:
    width, height = (round(float(side)) for side in size)
    return width, height
