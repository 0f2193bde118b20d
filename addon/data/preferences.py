"""The add-on's preferences: what depends on the machine rather than on the .blend."""

from types import SimpleNamespace
from typing import Any

import bpy
from bpy.props import EnumProperty, FloatProperty, IntProperty, StringProperty

from .. import windows

ADDON = __package__.removesuffix(".data")  # the name that Blender knows the add-on by

DEVICES = [
    ("AUTO", "Automatic", "Time the processor and the graphics card, and keep whichever is faster"),
    ("CPU", "CPU", "The processor draws the scans. This works on every machine"),
    ("GPU", "GPU", "The processor chooses and orders the splats, and the graphics card draws them"),
]


class SPLATLOD_AP_machine(bpy.types.AddonPreferences):
    bl_idname = ADDON

    frame_time: FloatProperty(
        name="Frame Time (ms)",
        description="While the view moves, scans are drawn coarsely enough to take no longer than this",
        default=33,
        min=1,
        soft_max=200,
        step=100,
        precision=0,
    )
    threads: IntProperty(
        name="Threads", description="This many threads draw scans. At 0 every core is used", min=0, soft_max=64
    )
    device: EnumProperty(
        name="Device",
        description="Choose what draws scans in the viewport",
        items=DEVICES,
        default="AUTO",
        update=lambda preferences, context: windows.redraw(),
    )
    memory: FloatProperty(
        name="Streaming Memory (GB)",
        description="The loaded parts of streamed scans take at most this much memory",
        default=2,
        min=0.05,
        precision=1,
    )
    cache_folder: StringProperty(
        name="Cache Folder",
        description="Scans are kept here so that they open faster next time. Leave it empty for the usual place",
        subtype="DIR_PATH",
    )
    cache_size: FloatProperty(
        name="Cache Size (GB)",
        description="Beyond this, the scans that were used longest ago are dropped. 0 keeps none",
        default=20,
        min=0,
        precision=1,
    )

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.use_property_split = True
        for name in ("device", "frame_time", "threads", "memory", "cache_folder", "cache_size"):
            self.layout.prop(self, name)
        self.layout.operator("wm.gaussian_splat_clear_cache", text=f"Clear {scan_cache().size() / 1e9:.1f} GB")
        self.layout.operator("wm.gaussian_splat_self_test", icon="COPYDOWN")


def scan_cache() -> Any:
    """Return the `Cache` that the worker uses."""
    from splatlod.lod.cache import Cache

    return Cache(environment().get("SPLATLOD_CACHE"))


def environment() -> dict[str, str]:
    """Return the environment variables that pass the preferences to the worker.

    What the user has not set is left to Blender's own environment, as on a render farm.
    """
    preferences, variables = get(), {"SPLATLOD_MEMORY_GB": "memory", "SPLATLOD_CACHE_GB": "cache_size"}
    values = {
        variable: str(getattr(preferences, name))
        for variable, name in variables.items()
        if preferences.is_property_set(name)
    }
    return values | ({"SPLATLOD_CACHE": bpy.path.abspath(preferences.cache_folder)} if preferences.cache_folder else {})


def get() -> Any:
    """Return the preferences.

    If the add-on is enabled for this run alone, as by `blender --addons`, they are the defaults.
    """
    if ADDON in bpy.context.preferences.addons:
        return bpy.context.preferences.addons[ADDON].preferences
    defaults = {name: setting.keywords.get("default") for name, setting in SPLATLOD_AP_machine.__annotations__.items()}
    return SimpleNamespace(**defaults, is_property_set=lambda name: False)


def threads() -> int | None:
    """Return how many threads draw scans, or None for every core."""
    return int(get().threads or 0) or None
