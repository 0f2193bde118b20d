"""Explicit vectors for kernels, written once for every processor.

A value of `Lanes` holds LANES floats, integers or truth values. Operators work lane by lane, and a scalar operand
stands for the same value in every lane. LLVM maps a vector to the host's registers: two on NEON, one on AVX.

Kernels import from here the public functions of `functions.py`, `load_store.py` and `precision.py`.
"""

from .functions import *  # noqa: F403
from .lanes import HALF as HALF
from .lanes import HAS_HALVES as HAS_HALVES
from .lanes import LANES as LANES
from .lanes import Lanes as Lanes
from .lanes import Lanes3 as Lanes3
from .load_store import *  # noqa: F403
from .precision import *  # noqa: F403
