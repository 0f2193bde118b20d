"""Run several commands at once. Compiling kernels and waiting for a window would each leave cores idle."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from . import ROOT


class Command(NamedTuple):
    name: str  # starts each line that it prints
    words: Sequence[str | Path]
    variables: Mapping[str, str] = {}


def run_all(commands: Sequence[Command]) -> None:
    """Start them in order, one more at a time than there are cores. If any fails, exit once all have ended."""
    with ThreadPoolExecutor((os.cpu_count() or 1) + 1) as pool:
        failed = [command.name for command, status in zip(commands, pool.map(_run, commands), strict=True) if status]
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}.")


def _run(command: Command) -> int:
    environment = {**os.environ, "PYTHONUNBUFFERED": "1", **command.variables}
    with subprocess.Popen(
        command.words, cwd=ROOT, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"
    ) as process:
        for line in process.stdout or ():
            print(f"[{command.name}] {line}", end="", flush=True)
    return process.returncode
