"""Runs in Blender for viewport.py, and times the add-on's callbacks. It needs Python 3.12 or later there."""

import inspect
import statistics
import sys
import time
from contextlib import contextmanager

import bpy
import gpu
import numpy as np

from addon import session
from addon.sync.change_log import ChangeLog
from addon.sync.file_watcher import FileWatcher
from addon.viewport import callbacks
from tests.addon.stage import first_view, redraws, viewport

RATE = 60  # steps a second at most, as on a screen
CALIBRATION = 2000  # calls
TOOL = 4  # a free one of `sys.monitoring`


# All the ways in which Blender calls the add-on while a view moves.
CALLBACKS = (
    *(callbacks._before_scene, callbacks._after_scene, callbacks._draw_status),
    *(session._poll, ChangeLog.note_updates, FileWatcher._watch),
)


def is_gl(called):
    name = f"{getattr(called, '__module__', '')} {getattr(called, '__qualname__', '')}".lower()
    return ("gpu" in name or "blf" in name) and "splat" not in name and not inspect.isfunction(called)


@contextmanager
def clocked():
    """Count the seconds in the callbacks and in their GL calls: by the clock, and of this thread's processor time.

    Unlike a profiler, it slows down nothing else. What it adds to a GL call is measured, and counted with the call.
    """
    monitoring, events, ours, gl = sys.monitoring, sys.monitoring.events, [0.0, 0.0], [0.0, 0.0]
    clock, processor, places, extra = time.perf_counter, time.thread_time, {}, 0.0

    def add(sums, sign):
        sums[0] += sign * clock()
        sums[1] += sign * processor()

    def call(code, at, called, _):
        now = clock(), processor()
        if (id(code), at) not in places:
            places[id(code), at] = is_gl(called)
        if not places[id(code), at]:
            return monitoring.DISABLE
        gl[0], gl[1] = gl[0] - now[0] + extra, gl[1] - now[1] + extra

    heard = {
        events.PY_START: lambda *_: add(ours, -1),
        events.PY_RETURN: lambda *_: add(ours, 1),
        events.CALL: call,
        events.C_RETURN: lambda code, at, *_: places.get((id(code), at)) and add(gl, 1),
    }
    monitoring.restart_events()
    monitoring.use_tool_id(TOOL, "benchmark")
    for event, callback in heard.items():
        monitoring.register_callback(TOOL, event, callback)
    for callback in CALLBACKS:
        monitoring.set_local_events(TOOL, callback.__code__, events.PY_START | events.PY_RETURN)
    monitoring.set_events(TOOL, events.CALL)
    start = processor()
    for _ in range(CALIBRATION):
        gpu.state.line_width_get()
    extra, gl[:] = (processor() - start - gl[1]) / CALIBRATION, (0.0, 0.0)
    yield ours, gl
    monitoring.set_events(TOOL, 0)
    for event in heard:
        monitoring.register_callback(TOOL, event, None)
    monitoring.free_tool_id(TOOL)


def drive(route, action):
    """Call `action` with each pose between two redraws, as a mouse acts. Leave the figures in the driver namespace."""
    view, frames = first_view(), []
    learn = view._resolution.update
    view._resolution.update = lambda *values: (frames.append(values), learn(*values))

    def steps():
        start, first = time.monotonic(), redraws()
        with clocked() as (ours, gl):
            for pose in route:
                before, due = redraws(), time.monotonic() + 1 / RATE
                with bpy.context.temp_override(**viewport()):
                    action(*pose)
                while redraws() == before or time.monotonic() < due:
                    yield 0.0
        stopped, count = time.monotonic(), redraws() - first
        coarsenesses, seconds, _ = zip(*frames or [(1, 0, 0)], strict=True)
        record = {"seconds": seconds, "coarseness": statistics.median(coarsenesses)}
        record |= {"redraws": count / (stopped - start), "frames": len(frames) / (stopped - start)}
        record |= {"python": (1000 * np.subtract(ours, gl) / count).tolist(), "gl": 1000 * gl[0] / count}
        while not view.is_final or view._asked.coarseness > 1:
            yield 0.002
        del view._resolution.update
        record |= {"settling": time.monotonic() - stopped, "messages": view.messages, "drawn": view.drawn.drawn}
        record |= {"final": 1000 * view.drawn.seconds, "device": "card" if view._device.is_drawing else "processor"}
        bpy.app.driver_namespace["record"] = record | {"renderer": gpu.platform.renderer_get()}

    running = steps()
    bpy.app.timers.register(lambda: next(running, None))
