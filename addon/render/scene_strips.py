"""Find the camera that the sequencer renders a scene through. Blender tells it to the engine alone."""

import math
from collections.abc import Iterator
from typing import Any

import bpy

from . import nodes


def are_rendered(edit: bpy.types.Scene) -> bool:
    """Say whether a render of this scene shows its sequencer, in place of its own objects."""
    strips = strips_of(edit.sequence_editor) if edit.render.use_sequencer else ()
    return any(strip.type != "SOUND" and not _is_muted(strip, edit.sequence_editor) for strip in strips)


def cameras_of(edit: bpy.types.Scene, scene: bpy.types.Scene) -> list[bpy.types.Object | None]:
    """Return the Camera of each strip that shows a scene's present frame, in the order that they are rendered in."""
    shown = dict.fromkeys(_scene_strips(edit.sequence_editor, edit.frame_current))
    return [
        strip.scene_camera
        for strip, frame in shown
        if strip.scene == scene
        and (frame is None or frame == scene.frame_current or len(getattr(strip, "retiming_keys", ())))
    ]


def _scene_strips(stack: Any, frame: int, highest: float = math.inf) -> Iterator[tuple[Any, int | None]]:
    """Yield the scene strips of an editor or a meta strip, each with its scene's frame where that is known.

    Blender renders down the channels as far as the strips are opaque, and then up through the others.
    """
    live = [strip for strip in strips_of(stack) if strip.frame_final_start <= frame < strip.frame_final_end]
    live = [strip for strip in live if strip.channel <= highest]
    inputs = {source for strip in live for source in _inputs(strip) if source.channel < strip.channel}
    live = [strip for strip in live if not (strip in inputs or _is_muted(strip, stack))]
    for strip in sorted(live, key=lambda strip: strip.channel * (-1 if _is_opaque(strip) else 1)):
        if strip.type == "MULTICAM":  # which shows the channels up to its source
            yield from _scene_strips(stack, frame, min(strip.multicam_source, strip.channel - 1))
            if _is_opaque(strip):
                return
        yield from _rendered_for(strip, frame)


def _rendered_for(strip: Any, frame: int) -> Iterator[tuple[Any, int | None]]:
    if strip.type == "META":
        yield from _scene_strips(strip, frame)
    elif strip.type == "SCENE" and strip.scene:
        held = min(max(frame - strip.frame_start, 0), strip.frame_duration - 1)
        own = int(held + strip.animation_offset_start + strip.scene.frame_start)
        if strip.scene_input == "SEQUENCER":
            yield from _scene_strips(strip.scene.sequence_editor, own)
        else:
            yield strip, None if strip.use_reverse_frames or strip.strobe > 1 else own
    for source in _inputs(strip):
        yield from ((inner, None if strip.type == "SPEED" else own) for inner, own in _rendered_for(source, frame))


def strips_of(stack: Any) -> Any:
    """Return the strips of an editor or a meta strip."""
    return (stack.strips if nodes.BLENDER_5 else stack.sequences) if stack else ()


def _is_muted(strip: Any, stack: Any) -> bool:
    return bool(strip.mute or stack.channels[strip.channel].mute)


def _inputs(strip: Any) -> list[Any]:
    return [source for name in ("input_1", "input_2") if (source := getattr(strip, name, None))]


def _is_opaque(strip: Any) -> bool:
    return bool(strip.blend_type == "REPLACE" or (strip.blend_type == "ALPHA_OVER" and strip.blend_alpha == 1))
