"""A viewport's only text, which is progress and errors."""

import textwrap
from typing import TYPE_CHECKING

import bpy

from .. import session
from . import text

if TYPE_CHECKING:
    from .view import View

POINTS, AMBER = 12, (1.0, 0.75, 0.3)  # of messages
ADVICE = "For a report that you can send, choose Help > Test Splat LOD and Copy Report."


def draw(view: "View | None") -> None:
    """Write the worker's progress and a View's messages at the foot of the viewport."""
    paused = "Scans are not being drawn. Resume in the status bar" if session.paused and view else ""
    messages = [paused or session.progress(), *(view.messages if view else ())]
    if view and view.failure:
        messages += ADVICE, f"Scans cannot be drawn. {view.failure.splitlines()[0]}"
    scale = bpy.context.preferences.system.ui_scale
    lines = [line for message in filter(None, messages) for line in reversed(_wrapped(message))]
    for row, line in enumerate(lines):
        left = max((bpy.context.region.width - text.width(line, POINTS)) / 2, 10 * scale)
        text.write(line, left, (20 + 18 * row) * scale, POINTS, AMBER)


def _wrapped(message: str) -> list[str]:
    """Break a message into lines that fit the region."""
    fits = 0.8 * bpy.context.region.width / text.width(message, POINTS)
    return textwrap.wrap(message, max(int(fits * len(message)), 20))
