"""Load and draw in a second process, so that the caller never loads Numba, never stalls and survives a crash."""

from .client import Worker
from .jobs.base import Job
from .jobs.export import Export, Exported, Fit, Gather, PointCloud
from .jobs.load import Open, Outline, ReadAhead, Release
from .jobs.pick import Pick, Picked
from .jobs.points import Sample
from .jobs.viewport_frame import Draw, Drawn
from .jobs.viewport_order import Order, Ordered
from .opened import Opened
from .protocol import ALL_DEGREES, Cancelled, Placed, Source, WorkerError
from .shared_arrays import SharedArray
