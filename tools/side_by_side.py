"""Run several commands at once. Compiling kernels and waiting for a window would each leave cores idle."""

import os
import subprocess
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from . import ROOT

_REPEATED_LINES = 8


class Command(NamedTuple):
    name: str  # starts each line that it prints
    words: Sequence[str | Path]
    variables: Mapping[str, str] = {}


def run_all(commands: Sequence[Command]) -> None:
    """Start them in order, one more at a time than there are cores.

    If any fails, exit once all have ended. Its last lines are repeated then, as the others' output has buried them.
    """
    with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
        failures = "".join(pool.map(_run, commands))
    if failures:
        raise SystemExit(failures.rstrip())


def _run(command: Command) -> str:
    """Run a command, and return a report if it fails."""
    environment = {**os.environ, "PYTHONUNBUFFERED": "1", **command.variables}
    last: deque[str] = deque(maxlen=_REPEATED_LINES)
    with subprocess.Popen(
        command.words, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        for line in process.stdout or ():
            print(f"[{command.name}] {line}", end="", flush=True)
            last.append(f"    {line}")
    return f"Failed: {command.name}. Its last lines were:\n{''.join(last)}\n" if process.returncode else ""
