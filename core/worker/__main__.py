"""`python -m splatlod.worker HANDLE FOLDER`, as the client starts it."""

import shutil
import signal
import sys
from pathlib import Path

from .memory import unmap
from .server import serve

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C in a shared terminal is meant for the client
serve(Connection(int(sys.argv[1])))
# The client is gone, and may have been killed before it could tidy up.
unmap(Path(sys.argv[2]))
shutil.rmtree(sys.argv[2], ignore_errors=True)
