"""`python -m splatlod.worker FOLDER FOREGROUND BACKGROUND`, as the client starts it with a handle for each lane."""

import os
import signal
import sys
from pathlib import Path

from ..runtime.atomic_files import remove
from .connection import Connection
from .process import DLL_FOLDERS
from .shared_arrays import unmap

if sys.platform == "win32":
    for listed in filter(None, os.environ.get(DLL_FOLDERS, "").split(os.pathsep)):
        os.add_dll_directory(listed)
else:
    import resource

    # Each mapped scan or chunk holds a file open, and macOS allows 256 unless it is asked.
    files, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(files, min(most, 10_240)), most))

from .server import serve  # only now can Numba find its DLLs

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a shared terminal is meant for the client
folder, *handles = sys.argv[1:]
serve(*(Connection(int(handle)) for handle in handles))
# The client is gone, and may have been killed before it could tidy up.
unmap(Path(folder))
remove(Path(folder))
