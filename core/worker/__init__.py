"""Loading and drawing in a second process, so that the caller never loads Numba, never stalls and survives a crash."""

from .client import Worker, WorkerError
from .jobs import Draw, Drawn, Open, Opened, Placed, Release
from .memory import SharedArray

__all__ = ["Draw", "Drawn", "Open", "Opened", "Placed", "Release", "SharedArray", "Worker", "WorkerError"]
