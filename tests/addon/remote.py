"""Start Blender, and run a test's functions in it.

    location = blender.run(lambda: bpy.context.object.location[:])

    @blender.run
    def _():
        bpy.context.object.location.x = 1

Blender has another Python, so agent.py compiles the function again from its file. The variables and globals that it
uses go with it, as pickled copies. What only Blender has, such as `bpy` and `addon`, the file imports under
`if TYPE_CHECKING:`. stage.py and sets.py, which hold the shared steps, are imported on both sides.
"""

import dis
import importlib
import io
import multiprocessing
import os
import pickle
import subprocess
import time
from contextlib import contextmanager
from functools import partialmethod
from pathlib import Path
from types import FunctionType, ModuleType

import numpy as np
import pytest
from PIL import Image
from splatlod.worker.process import inheriting

from tests.addon import agent, sets, stage
from tools import ROOT
from tools import blender as blender_tools
from tools.bpy_program import DECLINED
from tools.package import this_platform

PATIENCE = 600  # seconds; the first job compiles the renderer
NO_GPU = bool(os.environ.get("SPLATLOD_NO_GPU"))  # not even a software one


class _Pickler(pickle.Pickler):
    def reducer_override(self, value):
        if isinstance(value, ModuleType):
            return importlib.import_module, (value.__name__,)
        if isinstance(value, Path):
            return agent.path, (str(value),)
        if isinstance(value, np.ndarray | np.generic):
            np.save(saved := io.BytesIO(), value)
            return agent.array, (saved.getvalue(), isinstance(value, np.generic))
        if isinstance(value, FunctionType) and not _is_importable(value):
            return agent.rebuild, _parts_of(value)
        return NotImplemented


def _is_importable(function):
    """Return whether Blender can import a function. Test files need pytest, which it lacks."""
    file = Path(function.__code__.co_filename).resolve()
    is_ours = file.is_relative_to(ROOT / "tests") or file.is_relative_to(ROOT / "benchmarks")
    return not is_ours or function.__module__ in (agent.__name__, sets.__name__, stage.__name__)


def _parts_of(function):
    """Return the arguments of `agent.rebuild`."""
    code = function.__code__
    steps = (step for inner in agent.nested_code(code) for step in dis.get_instructions(inner))
    # pytest's rewriting of an `assert` adds names that are not identifiers.
    wanted = {step.argval for step in steps if step.opname == "LOAD_GLOBAL" and step.argval.isidentifier()}
    known = {name: value for name, value in function.__globals__.items() if name in wanted}
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    closure = {name: cell.cell_contents for name, cell in cells}
    return code.co_filename, agent.position_of(code), wanted, known, closure, function.__defaults__


def _request(function, *arguments, **keywords):
    _Pickler(pickled := io.BytesIO()).dump((function, arguments, keywords))
    return pickled.getvalue()


class Remote:
    """A running Blender."""

    def __init__(self, connection, process):
        self._connection, self.process = connection, process

    def run(self, function, /, *arguments, **keywords):
        """Call a function in Blender, and return its result, which must be plain data."""
        self._connection.send_bytes(_request(function, *arguments, **keywords))
        assert self._connection.poll(PATIENCE), f"Blender did not answer {function}"
        result, error = self._connection.recv()
        assert error is None, error
        return result

    # The commonest steps.
    add_card = partialmethod(run, stage.add_card)
    aim = partialmethod(run, stage.aim)
    black_world = partialmethod(run, stage.black_world)
    export = partialmethod(run, stage.export)
    import_scan = partialmethod(run, stage.import_scan)
    is_final = partialmethod(run, stage.is_final)
    is_rendering = partialmethod(run, stage.is_rendering)
    look = partialmethod(run, stage.look)
    modal_operators = partialmethod(run, stage.modal_operators)
    redraw = partialmethod(run, stage.redraw)
    snapshot = partialmethod(run, stage.snapshot)
    worker_busy = partialmethod(run, stage.worker_busy)
    worker_pid = partialmethod(run, stage.worker_pid)

    def reset(self, engine="CYCLES", *arguments, **keywords):
        if NO_GPU and engine != "CYCLES":
            pytest.skip("only Cycles renders with $SPLATLOD_NO_GPU")
        self.run(stage.reset, engine, *arguments, **keywords)

    def picture(self, folder):
        """Render, and return the saved picture's levels."""
        self.run(stage.render, str(folder / "render.png"))
        return np.asarray(Image.open(folder / "render.png"), float)

    def redraws_in(self, seconds):
        before = self.run(stage.redraws)
        time.sleep(seconds)
        return self.run(stage.redraws) - before


class Installation:
    """A Blender with the add-on in a profile of its own."""

    def __init__(self, program, profile, cache=None):
        self.program, self.environment = program, blender_tools.in_profile(profile)
        self.environment["SPLATLOD_CACHE"] = str(cache or profile / "scans")

    def need_own_worker(self):
        """Skip a test that changes the worker's code, if Blender is emulated."""
        if blender_tools.runs_on(self.program)[0] != this_platform():
            pytest.skip("under an emulator, the worker runs the checkout's library")

    def run(self, *arguments):
        """Run a command line without a window. One argument may be a function, which is called at that point."""
        command, environment = [self.program, "--offline-mode", "-b"], dict(self.environment)
        for argument in arguments:
            if callable(argument):
                command += "--python", agent.__file__
                environment["AGENT_CALL"] = _request(argument).hex()
            else:
                command.append(str(argument))
        job = subprocess.run(command, env=environment, capture_output=True, errors="replace", timeout=PATIENCE)
        if job.returncode == DECLINED:
            pytest.skip("the bpy module does not have Blender's command line")
        return job

    @contextmanager
    def start(self, *arguments, **variables):
        """Give a Remote, for as long as the block lasts."""
        ours, theirs = multiprocessing.Pipe()
        command = [self.program, "--offline-mode", *arguments, "--python", agent.__file__]
        environment = {**self.environment, **variables, "AGENT_HANDLE": str(theirs.fileno())}
        with subprocess.Popen(command, env=environment, **inheriting([theirs.fileno()])) as process:
            theirs.close()
            try:
                yield Remote(ours, process)
            finally:
                process.kill()
