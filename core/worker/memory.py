"""Arrays that both processes see.

They are mapped files rather than `multiprocessing.shared_memory`, which starts a third process, and whose
space in a container is often smaller than one frame.
"""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

_maps: dict[Path, "np.memmap[Any, Any]"] = {}  # mapping a file afresh costs as much as drawing a frame


@dataclass(frozen=True)
class SharedArray:
    path: Path
    shape: tuple[int, ...]

    def allocate(self) -> None:
        """Real zeros are written, since a full disk under a sparse map would end the process."""
        missing = self._nbytes - (self.path.stat().st_size if self.path.exists() else 0)
        if missing > 0:
            _maps.pop(self.path, None)
            with self.path.open("ab") as file:
                file.write(bytes(missing))

    @property
    def array(self) -> NDArray[np.float32]:
        if self.path not in _maps or _maps[self.path].nbytes < self._nbytes:
            _maps[self.path] = np.memmap(self.path, np.float32, "r+")
        return np.asarray(_maps[self.path])[: math.prod(self.shape)].reshape(self.shape)

    @property
    def _nbytes(self) -> int:
        return 4 * math.prod(self.shape)


def unmap(folder: Path) -> None:
    """Let go of the arrays in a folder. Windows cannot delete a file that is mapped."""
    for path in [path for path in _maps if path.parent == folder]:
        del _maps[path]
