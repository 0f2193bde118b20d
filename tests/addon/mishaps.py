"""Make things go wrong, for the stress tests."""

import os
import signal
import sys
import threading
import time
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from addon import session

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses signals and limits")


def kill_worker_while(doing, blender_too=False):
    """In Blender: have the worker killed as soon as its progress starts with these words."""

    def kill():
        while not session.progress().startswith(doing):
            time.sleep(0.001)
        os.kill(session._worker.pid, signal.SIGKILL)
        if blender_too:
            os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=kill, daemon=True).start()


@contextmanager
def small_disk(pid):
    """The process can write no more than the start of a file."""
    import resource

    before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
    resource.prlimit(pid, resource.RLIMIT_FSIZE, (4096, before[1]))
    try:
        yield
    finally:
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)
