"""A worker that fails says why."""

import sys

import pytest
from splatlod.worker import Release, Worker, WorkerError


@pytest.fixture
def worker():
    yield (worker := Worker())
    worker.close()


@pytest.mark.parametrize(
    ("numba", "cause", "logged"),
    [
        ("raise ImportError('DLL load failed: é\\nSee the manual')", "ImportError: DLL load failed: é", "Traceback"),
        ("import faulthandler; faulthandler._sigsegv()", "Segmentation fault.*", "numba.py"),
        ("import os, sys; print('A warning', file=sys.stderr); os._exit(7)", "its exit status was 0x7", "A warning"),
    ],
)
def test_a_worker_that_cannot_load_numba_says_why(worker, tmp_path, monkeypatch, capsys, numba, cause, logged):
    (tmp_path / "numba.py").write_text(numba, "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(WorkerError, match=rf"^The renderer stopped unexpectedly: ({cause})\.$"):
        worker.wait(worker.submit(Release(frozenset())))
    assert logged in worker.log
    assert capsys.readouterr().err == worker.log


def test_a_python_that_cannot_be_started_fails_the_job(worker, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "quarantined"))
    with pytest.raises(WorkerError, match="could not be started"):
        worker.wait(worker.submit(Release(frozenset())))
    assert not worker.busy
