"""Let a package's modules be named after a plain import of it, while importing none that is not used."""

from importlib import import_module
from importlib.util import find_spec
from types import ModuleType


def submodule(package: str, name: str) -> ModuleType:
    """Import a module of a package, as its `__getattr__`."""
    if name.startswith("_") or not find_spec(f"{package}.{name}"):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")
