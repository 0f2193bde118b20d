"""Arrays that both processes see.

They are mapped files rather than `multiprocessing.shared_memory`, which starts a third process, and whose
space in a container is often smaller than one frame.
"""

import math
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..splats import Floats

KEPT = 1 << 28  # bytes. Mapping a file afresh costs as much as drawing a frame, but a larger one is worth giving back
_ZEROS = 1 << 20  # bytes that are written at once

_maps: dict[Path, tuple[int, Floats]] = {}  # each with its file's inode


@dataclass(frozen=True)
class SharedArray:
    """An array of float32 in a file. It is pickled as its path and shape."""

    path: Path
    shape: tuple[int, ...]

    def allocate(self) -> Self:
        """Make the file large enough. Real zeros are written, as a full disk under a sparse map ends the process.

        The file grows by appending, which Windows allows while it is mapped.
        """
        with suppress(OSError):
            if self.path.stat().st_size >= max(self._nbytes, 1):  # as for nearly every frame of a viewport
                return self
        self.path.parent.mkdir(0o700, exist_ok=True)  # systems clear out old temporary files
        with self.path.open("ab", buffering=0) as file:
            before = file.tell()
            try:
                while (missing := self._nbytes - file.tell()) > 0:
                    file.write(bytes(min(missing, _ZEROS)))
            except OSError:
                with suppress(OSError):
                    file.truncate(before)  # the disk is not left full
                raise
        return self

    def release(self) -> None:
        """Give a large array's memory back. Nobody may hold a view of it, and it must be allocated again before use."""
        if self._nbytes > KEPT:
            with suppress(FileNotFoundError, PermissionError):  # Windows keeps a file that is open, for its next use
                self.path.unlink()

    @property
    def array(self) -> Floats:
        status, count = self.path.stat(), math.prod(self.shape)
        inode, mapped = _maps.pop(self.path, (None, None))
        if mapped is None or inode != status.st_ino or len(mapped) < count:
            mapped = np.asarray(np.memmap(self.path, np.float32, "r+", shape=status.st_size // 4))
        if self._nbytes <= KEPT:
            _maps[self.path] = status.st_ino, mapped
        return mapped[:count].reshape(self.shape)

    @property
    def _nbytes(self) -> int:
        return 4 * math.prod(self.shape)


def unmap(folder: Path) -> None:
    """Let go of the arrays in a folder. Windows cannot delete a file that is mapped."""
    for path in [path for path in _maps if path.parent == folder]:
        del _maps[path]
