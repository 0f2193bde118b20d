"""Make many keyframes at once. `keyframe_insert` takes longer with each key that a curve has."""

from collections.abc import Sequence
from typing import Any

import bpy
import numpy as np
from numpy.typing import ArrayLike


def animate(owner: Any, path: str, frames: Sequence[int], values: ArrayLike) -> None:
    """Key a data-block's property, with one value or one row of them for each frame, and straight lines between."""
    animation = owner.animation_data_create()
    action: Any = animation.action or bpy.data.actions.new(f"{owner.name}Action")
    animation.action = action
    linear = bpy.types.Keyframe.bl_rna.properties["interpolation"].enum_items["LINEAR"].value  # type: ignore[attr-defined]
    for index, column in enumerate(np.reshape(values, (len(frames), -1)).T):
        if bpy.app.version >= (4, 4):
            curve = action.fcurve_ensure_for_datablock(owner, path, index=index)
        else:
            curve = action.fcurves.new(path, index=index)
        curve.keyframe_points.add(len(frames))
        curve.keyframe_points.foreach_set("co", np.c_[frames, column].astype(np.float32).ravel())
        curve.keyframe_points.foreach_set("interpolation", np.full(len(frames), linear, np.intc))
        curve.update()
