"""Tell how much memory is left. Linux ends a program that takes too much, where other systems enlarge their swap."""

import math
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

_WORTH_ASKING = 1 << 28  # bytes
# For each version of control groups: where a group's folder lies, and its files of the limit and of what is in use.
_CGROUPS = {
    "": ("sys/fs/cgroup", "memory.max", "memory.current"),
    "memory": ("sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
}
_FILE_PAGES = "active_file", "inactive_file"


def free_bytes(root: Path = Path("/")) -> float:
    """Return how much more this process may take, by the machine, its container and its own limits."""
    if sys.platform != "linux":
        return math.inf
    machine = _kilobytes(root / "proc/meminfo", "MemAvailable|SwapFree") or math.inf
    return min([machine, *_in_containers(root), *_in_process(root)])


def check_free(needed: int) -> None:
    """Raise MemoryError if so many bytes are not free. Allocating them would succeed, and using them be fatal."""
    if needed > _WORTH_ASKING and needed > free_bytes():
        raise MemoryError


def _in_containers(root: Path) -> Iterator[int]:
    """Yield what is left in each control group above this process. The pages of files can be taken back."""
    for controllers, group in re.findall(r"(?m)^\d+:([^:]*):/(.*)$", _text(root / "proc/self/cgroup")):
        for mount, limit, used in (_CGROUPS[name] for name in controllers.split(",") if name in _CGROUPS):
            for folder in (root / mount / level for level in (Path(group), *Path(group).parents)):
                with suppress(ValueError):  # it has no limit
                    stats = dict(re.findall(r"(\w*active_file) (\d+)", _text(folder / "memory.stat")))
                    files = sum(int(stats.get(f"total_{kind}", stats.get(kind, 0))) for kind in _FILE_PAGES)
                    yield int(_text(folder / limit)) - int(_text(folder / used)) + files


def _in_process(root: Path) -> Iterator[int]:
    """Yield what `ulimit` leaves."""
    limits = _text(root / "proc/self/limits")
    for limit, used in ("data size", "VmData"), ("address space", "VmSize"):
        if found := re.search(rf"Max {limit} +(\d+)", limits):
            yield int(found[1]) - _kilobytes(root / "proc/self/status", used)


def _kilobytes(path: Path, names: str) -> int:
    """Return the sum of these entries of a file in /proc, in bytes."""
    return 1024 * sum(map(int, re.findall(rf"(?:{names}):\s*(\d+)", _text(path))))


def _text(path: Path) -> str:
    with suppress(OSError):
        return path.read_text("utf-8", "replace")
    return ""
