"""Every kernel runs its own tests with each access to an array checked. Run as a script, this is one such run."""

import os
import pkgutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
import splatlod
from splatlod.runtime import jit, simd

FOLDERS = [
    Path(__file__).with_name(name)
    for name in ("lod", "raster", "query", "offline", "edit", "colour", "export", "fitting", "light", "meshing")
]


@pytest.mark.slow
@pytest.mark.parametrize("lanes", [8, 16])
def test_every_kernel_stays_in_bounds_at_both_vector_widths(lanes):
    checked = {**os.environ, "NUMBA_BOUNDSCHECK": "1", "SPLATLOD_LANES": str(lanes)}
    subprocess.run([sys.executable, "-P", __file__], env=checked, check=True)


def store_past_the_end(values):
    simd.store(values, 1, simd.spread(0.0))


def kernels_not_run():
    for module in pkgutil.walk_packages(splatlod.__path__, "splatlod."):
        if not module.name.endswith("__main__"):
            import_module(module.name)
    kernels = [function for function in jit.FUNCTIONS if function.targetoptions.get("nogil")]
    return [f"{kernel.__module__}.{kernel.__name__}" for kernel in kernels if not kernel.signatures]


if __name__ == "__main__":
    assert pytest.main(["-qx", "-p", "no:cacheprovider", *map(str, FOLDERS)]) == pytest.ExitCode.OK
    assert kernels_not_run() == [], kernels_not_run()
    with pytest.raises(IndexError):  # or else the check was not on
        jit.kernel(store_past_the_end)(np.zeros(2 * simd.LANES, np.float32)[: simd.LANES])
