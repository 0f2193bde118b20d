"""What depends on the machine rather than on the .blend."""

from contextlib import ExitStack
from typing import Any

import bpy
from bpy.props import FloatProperty, IntProperty

from . import hooks


class SPLATLOD_AP_machine(bpy.types.AddonPreferences):
    bl_idname = __package__

    frame_time: FloatProperty(  # type: ignore[valid-type]
        name="Frame Time (ms)",
        description="While the view moves, scans are drawn coarsely enough to take no longer than this",
        default=33,
        min=1,
        soft_max=200,
        step=100,
        precision=0,
    )
    threads: IntProperty(name="Threads", description="How many draw scans. 0 uses every core", min=0, soft_max=64)  # type: ignore[valid-type]

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        for name in ("frame_time", "threads"):
            self.layout.prop(self, name)


def get() -> Any:
    return bpy.context.preferences.addons[__package__].preferences


def threads() -> int | None:
    return int(get().threads) or None


def register(undo: ExitStack) -> None:
    hooks.add_classes(undo, SPLATLOD_AP_machine)
