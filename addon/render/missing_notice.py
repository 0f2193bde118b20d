"""Save a notice that Blender burns into every frame, unless the add-on is there to take it away again.

Without it, a farm's machine that lacks the add-on would render a frame that looks good, but has no scans.
"""

import bpy

from ..data import scans
from ..sync.instances import may_instance
from . import overrides
from .compositor.setup import scenes_with_scans

NOTICE = "THE SCANS ARE MISSING.\nThis file needs the\nSplat LOD add-on."
MAGENTA, WHITE = (1.0, 0.0, 1.0, 1.0), (1.0, 1.0, 1.0, 1.0)


def add() -> None:
    """Give the notice to each scene that may render a scan, until the overrides are restored."""
    for scene in [scene for scene in bpy.data.scenes if not scene.library and _may_show_scans(scene)]:
        overrides.override(
            scene.render,
            use_stamp=True,
            use_stamp_note=True,
            stamp_note_text=NOTICE,
            stamp_font_size=64,
            stamp_foreground=WHITE,
            stamp_background=MAGENTA,
        )


def _may_show_scans(scene: bpy.types.Scene) -> bool:
    """Say whether a render may show any scan, and not only have hidden ones that were there to model by."""
    for name, contents in scenes_with_scans(scene).items():
        shown = bpy.data.scenes[name]
        may_be_copied = shown.background_set or any(map(may_instance, contents.objects))
        for obj in (obj for obj in contents.objects if scans.file_of(obj.data)):
            is_hidden = obj.hide_render and not obj.animation_data
            if may_be_copied or (not is_hidden and any(obj.name in layer.objects for layer in shown.view_layers)):
                return True
    return False
