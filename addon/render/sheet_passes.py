"""The temporary passes in which an engine says how much shows of each sheet."""

from typing import Any

import bpy

PREFIX = "splat_lod_sheet"
AOV = PREFIX  # EEVEE's, with a sheet in each channel
WORLD_AOV = f"{PREFIX}_world"  # and the part of a pixel that they leave of the world
LIGHT_GROUPS = [f"{PREFIX}_{number}" for number in range(3)]  # Cycles'
LIGHT_GROUP_PASSES = [f"Combined_{name}" for name in LIGHT_GROUPS]
EMISSION = 1e-6  # of a sheet in Cycles, which is too faint to show in the picture


def add(layer: bpy.types.ViewLayer, *, in_cycles: bool) -> None:
    if in_cycles:
        for name in LIGHT_GROUPS:
            if name not in layer.lightgroups:
                layer.lightgroups.add(name=name)
        return
    for name, kind in ((AOV, "COLOR"), (WORLD_AOV, "VALUE")):
        if name not in layer.aovs:
            aov: Any = layer.aovs.add()
            aov.name, aov.type = name, kind


def remove() -> None:
    """Remove them from every view layer."""
    for layer in (layer for scene in bpy.data.scenes for layer in scene.view_layers):
        for name in filter(layer.aovs.__contains__, (AOV, WORLD_AOV)):
            layer.aovs.remove(layer.aovs[name])
        for name in filter(layer.lightgroups.__contains__, LIGHT_GROUPS):
            if hasattr(layer.lightgroups, "remove"):
                layer.lightgroups.remove(layer.lightgroups[name])
            else:  # Blender 4 has only the operator
                layer.active_lightgroup_index = layer.lightgroups.find(name)
                with bpy.context.temp_override(scene=layer.id_data, view_layer=layer):
                    bpy.ops.scene.view_layer_remove_lightgroup()
