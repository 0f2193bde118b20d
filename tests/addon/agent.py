"""The script that Blender starts with. It runs the functions that remote.py sends, and makes `addon` importable."""

import ast
import importlib
import importlib.util
import io
import os
import pickle
import sys
import traceback
from functools import cache
from pathlib import Path
from types import CellType, CodeType, FunctionType

MODULE = "bl_ext.user_default.splat_lod"  # the installed add-on


class AddonAlias:
    """An importer that answers `addon` and its modules with those of the installed add-on."""

    def find_spec(self, name, path, target=None):
        return importlib.util.spec_from_loader(name, self) if name.partition(".")[0] == "addon" else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        sys.modules[module.__name__] = importlib.import_module(MODULE + module.__name__.removeprefix("addon"))


def nested_code(code):
    """Yield a code object and all those inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def position_of(code):
    """Return what tells a function from the others of its file, in any version of Python."""
    return code.co_firstlineno, code.co_name, code.co_qualname.count("<lambda>")


@cache
def _source(filename):
    """Return a file's code objects, and the imports that it has under `if TYPE_CHECKING:`."""
    tree = ast.parse(Path(filename).read_text("utf-8"))
    guards = [node for node in tree.body if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"]
    return set(nested_code(compile(tree, filename, "exec"))), [node for guard in guards for node in guard.body]


def rebuild(filename, position, wanted, known, closure, defaults):
    """Make a function anew from its file. Of the globals `wanted`, those that are not `known` are imported."""
    codes, imports = _source(filename)
    code, *others = (code for code in codes if position_of(code) == position)
    assert not others, f"{filename}:{code.co_firstlineno} has two lambdas. Give each a line of its own."
    needed = [node for node in imports if any((alias.asname or alias.name) in wanted for alias in node.names)]
    namespace = {"__name__": Path(filename).stem, **known}
    exec(compile(ast.Module(needed, []), filename, "exec"), namespace)
    cells = tuple(CellType(closure[name]) for name in code.co_freevars)
    return FunctionType(code, namespace, None, defaults, cells)


def path(text):
    """Return a Path. Python 3.13's own pickles of them do not load in other versions."""
    return Path(text)


def array(saved, is_scalar):
    """Return an array or a NumPy scalar. NumPy 2's own pickles of them do not load in 1.24."""
    import numpy as np

    loaded = np.load(io.BytesIO(saved))
    return loaded[()] if is_scalar else loaded


def call(request):
    """Unpickle a function with its arguments, and return its result."""
    for name in [name for name in sys.modules if name.partition(".")[0] == "addon"]:
        del sys.modules[name]  # an upgrade may have replaced the real one
    function, arguments, keywords = pickle.loads(request)
    return function(*arguments, **keywords)


def answer(connection):
    request = connection.recv_bytes()
    try:
        connection.send((call(request), None))
    except Exception:  # noqa: BLE001
        connection.send((None, traceback.format_exc()))


def serve(connection):
    """Answer requests: at once without a window, and otherwise between redraws, in the 3D viewport's context."""
    import bpy

    from tests.addon import stage

    def answer_in_window():
        areas = bpy.context.window_manager.windows[0].screen.areas
        if connection.poll() and any(area.type == "VIEW_3D" for area in areas):
            with bpy.context.temp_override(**stage.viewport()):
                answer(connection)
        return 0.02

    while bpy.app.background:
        answer(connection)
    stage.watch_window()
    bpy.app.timers.register(answer_in_window, first_interval=0.5, persistent=True)


if __name__ == "__main__":
    sys.path.append(str(Path(__file__).resolve().parents[2]))
    sys.meta_path.insert(0, AddonAlias())
    if "AGENT_CALL" in os.environ:
        call(bytes.fromhex(os.environ["AGENT_CALL"]))
    elif "AGENT_HANDLE" in os.environ:
        from splatlod.worker.connection import Connection

        serve(Connection(int(os.environ["AGENT_HANDLE"])))
