"""Explicit vectors for kernels, written once for every processor.

A value of `Lanes` holds LANES floats, integers or truth values. Operators work lane by lane, and a scalar operand
stands for the same value in every lane. LLVM maps a vector to the host's registers: two on NEON, one on AVX.
"""

from .lanes import LANES, Lanes
from .maths import absolute, as_floats, as_ints, clamp, floor, log2, maximum, minimum, spread, sqrt, truncate, where
from .memory import fetch_add, gather, lane_bits, lane_numbers, load, locate, scatter, store, table_at

__all__ = [
    "LANES", "Lanes", "absolute", "as_floats", "as_ints", "clamp", "fetch_add", "floor", "gather", "lane_bits", "lane_numbers",
    "load", "locate", "log2", "maximum", "minimum", "scatter", "spread", "sqrt", "store", "table_at", "truncate", "where",
]  # fmt: skip
