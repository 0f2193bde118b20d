"""Try each part of the add-on that depends on the machine, and copy a report."""

import logging
import os
import platform
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any

import bpy
import gpu
import numpy as np
import splatlod
from splatlod.worker import Cancelled, Job, WorkerError

from .. import session, windows
from ..data import preferences, temp_folder
from ..viewport import callbacks
from ..viewport.failures import describe
from .base import Result, WorkerOperator

FORMATS = ".ply", ".spz", ".sog"  # between them, these use every library that reads or writes scans


class WM_OT_gaussian_splat_self_test(WorkerOperator):
    """Check that scans can be read, written and drawn on this computer, and copy a report to the clipboard"""

    bl_idname = "wm.gaussian_splat_self_test"
    bl_label = "Test Splat LOD and Copy Report"

    def execute(self, context: bpy.types.Context) -> Result:
        from splatlod.worker.jobs.self_test import DescribeCompiler, WriteExr, WriteSample

        from ..viewport import self_test

        sample = temp_folder.path() / "self-test"
        jobs: dict[str, Job[str]] = {"Starting the renderer": DescribeCompiler()}
        jobs |= {f"Writing and reading {suffix}": WriteSample(sample.with_suffix(suffix)) for suffix in FORMATS}
        jobs |= {"Writing and reading .exr": WriteExr(sample.with_suffix(".exr"))}
        answers = {name: session.worker().submit(job) for name, job in jobs.items()}
        self._checks: dict[str, Callable[[], str | None]] = {name: answer.result for name, answer in answers.items()}
        self._checks["The scan cache"] = _check_cache
        try:
            checks, frames = self_test.start(sample.with_suffix(FORMATS[0]))
        except WorkerError as error:  # there is no room for a frame
            return self.refuse(str(error))
        self._checks |= checks
        return self.follow(context, *answers.values(), *frames)

    def conclude(self, context: bpy.types.Context, *futures: Future[Any]) -> Result:
        """Make the checks, copy the report, and show the outcome."""
        session.worker().wait_for(*futures)
        if any(isinstance(future.exception(), Cancelled) for future in futures):
            return {"CANCELLED"}
        outcomes = {name: _outcome(check) for name, check in self._checks.items()}
        print(report := _report(outcomes))
        context.window_manager.clipboard = report
        failed = [f"{name}: {said.splitlines()[0]}" for name, (ok, said) in outcomes.items() if not ok]
        summary = f"{len(failed)} of {len(outcomes)} checks failed" if failed else f"All {len(outcomes)} checks passed"
        copied = "The report is on the clipboard, ready to paste into a message."
        if failed and self._is_modal:
            windows.show_error(summary, *failed, copied)
        self.report({"WARNING" if failed else "INFO"}, f"{summary}. {copied}")
        return {"FINISHED"}


def _outcome(check: Callable[[], str | None]) -> tuple[bool, str]:
    """Return whether a check passes, and what it says."""
    try:
        return True, check() or ""
    except Exception as error:  # whatever breaks belongs in the report
        logging.getLogger(__name__).exception("A check failed.")
        return False, describe(error)


def _report(outcomes: dict[str, tuple[bool, str]]) -> str:
    """Return the text that is copied. It leaves out the home folder, which has the user's name."""
    lines = [f"{'ok' if ok else 'FAILED'}: {name}{said and '. '}{said}" for name, (ok, said) in outcomes.items()]
    report, home = "\n".join([*_machine(), "", *lines, *_recent_errors()]), str(Path.home())
    return report.replace(home, "~").replace(repr(home)[1:-1], "~")  # an OSError doubles Windows' backslashes


def _check_cache() -> str:
    folder = preferences.scan_cache().folder
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder):
        return f"{shutil.disk_usage(folder).free / 1e9:.0f} GB free in {folder}"


def _machine() -> Iterator[str]:
    yield f"Splat LOD {splatlod.__version__}"
    yield f"Blender {bpy.app.version_string}, Python {sys.version.split()[0]}, NumPy {np.__version__}"
    yield f"{platform.platform()}, {platform.machine()}, {os.cpu_count()} cores"
    if not bpy.app.background:
        card = gpu.platform
        yield f"{card.backend_type_get()} {card.version_get()}, {card.vendor_get()}, {card.renderer_get()}"
    yield f"Device: {preferences.get().device}"


def _recent_errors() -> Iterator[str]:
    for view in callbacks.every():
        yield from (f"\nIn a viewport: {said}" for said in filter(None, (view.failure, *view.messages)))
    if log := session.worker().log.strip():
        yield f"\nThe renderer's last errors:\n{log}"
