"""The class of the two ends of `multiprocessing.Pipe`, which on Windows is one of its own."""

import sys

if sys.platform == "win32":
    from multiprocessing.connection import PipeConnection as Connection
else:
    from multiprocessing.connection import Connection

__all__ = ["Connection"]
