"""Save a notice that Blender burns into every frame, unless the add-on is there to take it away again.

Without it, a farm's machine that lacks the add-on would render a frame that looks good, but has no scans.
"""

import bpy

from . import overrides, scene_contents

NOTICE = "THE SCANS ARE MISSING.\nThis file needs the\nSplat LOD add-on."
MAGENTA, WHITE = (1.0, 0.0, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)


def add() -> None:
    """Give the notice to each scene that has a scan, until the overrides are restored."""
    for name in scene_contents.with_scans({scene for scene in bpy.data.scenes if not scene.library}):
        render = bpy.data.scenes[name, None].render
        overrides.override(
            render,
            use_stamp=True,
            use_stamp_note=True,
            stamp_note_text=NOTICE,
            stamp_font_size=64,
            stamp_foreground=WHITE,
            stamp_background=MAGENTA,
        )
