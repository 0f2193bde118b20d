"""Find and redraw Blender's windows, and show errors in them."""

import textwrap
from collections.abc import Iterator
from typing import Any

import bpy

WIDTH = 110  # characters in a line of a pop-up


def areas(kind: str) -> Iterator[bpy.types.Area]:
    """Yield the editors of this type in every window."""
    for window in bpy.context.window_manager.windows:
        yield from (area for area in window.screen.areas if area.type == kind)


def in_first() -> Any:
    """Return a context manager in which operators run in the first window. A timer has no window of its own."""
    return bpy.context.temp_override(window=bpy.context.window_manager.windows[0])


def redraw(kind: str = "VIEW_3D") -> None:
    for area in areas(kind):
        area.tag_redraw()


def lay_out_soon() -> None:
    """Have Blender lay its windows out afresh, once it has next drawn them.

    A Render Layers node counts as a user of its scene, and the top bar changes size to show that count. While a
    render's window is open, Blender 4 then collapses the bar until the next layout.
    """

    def lay_out() -> None:
        for window in bpy.context.window_manager.windows:
            window.screen.show_statusbar = window.screen.show_statusbar  # setting it is what asks for that

    if not bpy.app.background:
        bpy.app.timers.register(lay_out, first_interval=0.2)


def show_error(title: str, *paragraphs: str, window: bpy.types.Window | None = None) -> None:
    """Show a pop-up, where there is no operator to report a message, or more to say than a report holds."""

    def draw(popup: bpy.types.Menu, context: bpy.types.Context) -> None:
        for line in [line for paragraph in paragraphs for line in textwrap.wrap(paragraph, WIDTH)]:
            popup.layout.label(text=line, translate=False)

    manager = bpy.context.window_manager
    with bpy.context.temp_override(window=window or bpy.context.window or manager.windows[0]):
        manager.popup_menu(draw, title=title, icon="ERROR")
