"""Start the worker's process, pass on its errors, and say why it has ended."""

import os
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
    0xC0000005: "Access violation",
    0xC0000017: "there is not enough memory",
    0xC000001D: "Illegal instruction",
    0xC0000135: "Windows could not find a DLL that it needs",
}


class Process:
    """The running worker. Its errors go to a file, since on Windows its console is hidden."""

    def __init__(self, folder: Path, handles: list[int], variables: Mapping[str, str]) -> None:
        # An embedded Python, such as Blender's, has packages that its executable does not find by itself.
        environment = {**os.environ, **variables, "PYTHONPATH": os.pathsep.join(filter(None, sys.path))}
        environment["PYTHONIOENCODING"] = "utf-8"
        python = sys.executable, "-P", "-X", f"utf8={sys.flags.utf8_mode}"  # so that both spell paths alike
        command = [*python, "-X", "faulthandler", "-m", __package__, str(folder), *map(str, handles)]
        with ExitStack() as unless_started:
            self._errors = unless_started.enter_context(tempfile.TemporaryFile("a+b", buffering=0))
            streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stderr": self._errors}
            self._popen = subprocess.Popen(command, env=environment, **streams | inheriting(handles))
            unless_started.pop_all()
        self.pid = self._popen.pid
        self._read, self._last_line = 0, ""

    @property
    def has_ended(self) -> bool:
        return self._popen.poll() is not None

    def new_errors(self) -> str:
        """Return what it has written to its standard error since the last call."""
        if os.fstat(self._errors.fileno()).st_size <= self._read:
            return ""
        self._errors.seek(self._read)
        self._read += len(written := self._errors.read())
        text = written.decode(errors="replace").replace("\r\n", "\n")
        self._last_line = text.strip().rpartition("\n")[2] or self._last_line
        return text

    def wait_for_end(self) -> None:
        """Give a process that has closed its connections a moment to end by itself."""
        with suppress(subprocess.TimeoutExpired):
            self._popen.wait(_DYING_SECONDS)

    def cause(self) -> str:
        """Return why it has ended, by its status and the errors that have been read."""
        status = self._popen.returncode
        if status in _CAUSES:
            return _CAUSES[status]
        if status and status < 0:
            return signal.strsignal(-status) or f"signal {-status}"
        return (status in (None, 1) and self._last_line.rstrip(".")) or f"its exit status was {status or 0:#x}"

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
