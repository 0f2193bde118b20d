"""Start the worker's process, pass on its errors, and say why it has ended."""

import os
import re
import signal
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

DLL_FOLDERS = "SPLATLOD_DLL_FOLDERS"  # the variable that lists where else Windows is to look for the worker's DLLs
_DYING_SECONDS = 2  # that a process may need to print its error after it has closed its connections
_CAUSES = {  # by exit status
    -9: "the system ended it, perhaps for lack of memory",
    0xC0000017: "there is not enough memory",
    0xC0000135: "Windows could not find a DLL that it needs",
}

_PYTHONS_OWN = None, 1, 3  # statuses after which Python has printed the cause. On Windows it gives 3 for a crash
_PRINTED = re.compile(r"^(?:Fatal Python error: |(?=[\w.]*(?:Error|Exception)\b))(.+)", re.MULTILINE)


class Process:
    """The running worker. Its errors go to a file, since on Windows its console is hidden."""

    def __init__(self, folder: Path, handles: list[int], variables: Mapping[str, str]) -> None:
        # An embedded Python, such as Blender's, has packages that its executable does not find by itself.
        environment = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment["PYTHONIOENCODING"] = "utf-8"
        python = sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}"  # so that both spell paths alike
        command = [*python, "-X", "faulthandler", "-m", __package__, str(folder), *map(str, handles)]
        with tempfile.NamedTemporaryFile() as errors, ExitStack() as unless_started:
            # A handle of our own, or reading would move the place at which it writes. The file lasts while it is open.
            reading = os.open(errors.name, os.O_RDONLY | getattr(os, "O_TEMPORARY", 0))
            self._errors = unless_started.enter_context(os.fdopen(reading, "rb", buffering=0))
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": errors}
            self._popen = subprocess.Popen(command, env=environment, **streams | inheriting(handles))
            unless_started.pop_all()
        self.pid = self._popen.pid

    @property
    def has_ended(self) -> bool:
        return self._popen.poll() is not None

    def new_errors(self) -> str:
        """Return what it has written to its standard error since the last call."""
        return self._errors.read().decode(errors="replace").replace("\r\n", "\n")

    def wait_for_end(self) -> None:
        """Give a process that has closed its connections a moment to end by itself."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(_DYING_SECONDS)

    def cause(self, errors: str) -> str:
        """Return why it has ended, by its status or the last cause among its errors."""
        status = self._popen.returncode
        if status in _CAUSES:
            return _CAUSES[status]
        if status and status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        printed: list[str] = _PRINTED.findall(errors) if status in _PYTHONS_OWN else []
        return printed[-1].rstrip(".") if printed else f"its exit status was {status or 0:#x}"

    def kill(self) -> None:
        self._popen.kill()
        self._popen.wait()
        self._errors.close()


def inheriting(handles: list[int]) -> dict[str, Any]:
    """Return Popen's arguments for a child that inherits these handles and no other."""
    if sys.platform == "win32":
        for handle in handles:
            os.set_handle_inheritable(handle, True)
        startup = subprocess.STARTUPINFO(lpAttributeList={"handle_list": handles})
        return {"startupinfo": startup, "creationflags": subprocess.CREATE_NO_WINDOW}
    return {"pass_fds": handles}
