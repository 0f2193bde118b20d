"""Each way of hooking into Blender. Every function pushes its own undoing on the stack that it is given."""

import re
from collections.abc import Callable
from contextlib import ExitStack
from functools import cache, wraps
from types import ModuleType
from typing import Any

import bpy

UndoStack = ExitStack  # holds the undoing of all that has been registered
Timer = Callable[[], float | None]  # returns the seconds until its next call, or None to stop


def add_modules(undo: UndoStack, *modules: ModuleType) -> None:
    """Register each module's classes that are named as Blender's are, and then call its `register`, if it has one."""
    for module in modules:
        for name, cls in vars(module).items():
            if re.match(r"[A-Z0-9_]+_[A-Z]{2,3}_[a-z]", name) and cls.__module__ == module.__name__:
                add_class(undo, cls)
        if hasattr(module, "register"):
            module.register(undo)


def add_class(undo: UndoStack, cls: type) -> None:
    bpy.utils.register_class(cls)
    undo.callback(bpy.utils.unregister_class, cls)


def add_property(undo: UndoStack, owner: type[bpy.types.ID], name: str, definition: object) -> None:
    setattr(owner, name, definition)
    undo.callback(delattr, owner, name)


def add_handler(undo: UndoStack, handler: Callable[..., None], *events: str) -> None:
    """Add a handler to some of the lists in `bpy.app.handlers`. It stays when a file is loaded."""

    @bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
    @wraps(handler)
    def call(*arguments: object) -> None:  # Blender can mark a function as persistent, but not a method
        handler(*arguments)

    for event in events:
        handlers = getattr(bpy.app.handlers, event)
        handlers.append(call)
        undo.callback(handlers.remove, call)


def add_to_layout(undo: UndoStack, owner: Any, draw: Callable[[Any, bpy.types.Context], None]) -> None:
    """Append a drawing function to one of Blender's menus or headers."""
    owner.append(draw)
    undo.callback(owner.remove, draw)


def add_key(undo: UndoStack, keymap: str, operator: str, key: str, value: str, **properties: object) -> None:
    """Bind an operator to a key in the 3D viewport, with any modifiers."""
    if configuration := bpy.context.window_manager.keyconfigs.addon:
        items = configuration.keymaps.new(keymap, space_type="VIEW_3D").keymap_items
        item = items.new(operator, key, value, any=True)
        for name, setting in properties.items():
            setattr(item.properties, name, setting)
        undo.callback(items.remove, item)


def add_drawing(undo: UndoStack, draw: Callable[[], None], stage: str) -> None:
    """Have every 3D viewport call a function at this stage of its drawing."""
    handle = bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", stage)
    undo.callback(bpy.types.SpaceView3D.draw_handler_remove, handle, "WINDOW")


class _Wrapped:
    """Behaves as an operator in `bpy.ops` does, but is called through another function."""

    def __init__(self, operator: Any, call: Callable[..., Any]) -> None:
        self._operator, self._call = operator, call

    def __getattr__(self, name: str) -> Any:
        return getattr(self._operator, name)

    def __repr__(self) -> str:
        return repr(self._operator)

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        return self._call(self._operator, *arguments, **options)


def wrap_operator(undo: UndoStack, category: str, name: str, call: Callable[..., Any]) -> None:
    """Have scripts' calls of one of Blender's operators go to `call`, which is given the operator first."""
    operators = getattr(bpy.ops, category)  # a new module each time, unless `bpy.ops` holds one
    setattr(operators, name, _Wrapped(getattr(operators, name), call))
    vars(bpy.ops)[category] = operators
    undo.callback(vars(bpy.ops).pop, category, None)


def start_timer(timer: Timer) -> None:
    """Have Blender call a function soon, unless it is already due to."""
    if not bpy.app.timers.is_registered(_first_seen(timer)):
        bpy.app.timers.register(_first_seen(timer), persistent=True)


def stop_timer(timer: Timer) -> None:
    if bpy.app.timers.is_registered(_first_seen(timer)):
        bpy.app.timers.unregister(_first_seen(timer))


@cache
def _first_seen(timer: Timer) -> Timer:
    """Return one object for all that are equal. Blender knows a timer by its identity, which a method lacks."""
    return timer
