"""Put the scans into Blender's own passes of surfaces."""

from splatlod.offline import deep_image as layout

from ...data.passes import INDEX, SURFACE_PASSES
from ..merge_settings import MergeSettings
from ..nodes import Value
from .by_sheets import TRACE
from .packed_images import PackedImages


def merged(
    scan: PackedImages, settings: MergeSettings, inputs: dict[str, Value], shown: Value, met: Value | None
) -> dict[str, Value]:
    """Return the passes that are wanted, given the parts of a pixel that the scans have and that any sheets had."""
    is_nearer = scan.plane(layout.SURFACE_DEPTH).below(inputs["Depth"])
    is_scan = (is_nearer.at_least(met.above(0.5)) if met else is_nearer) * scan.plane(layout.IS_SURFACE)
    is_kept = 1 - is_scan
    if met and settings.in_cycles and not settings.catches_shadows:
        is_kept *= inputs["Alpha"].above(TRACE)  # without CG, it can have written only a clear part of a sheet

    def picked(own: Value, plane: Value) -> Value:
        return (own * is_kept).plus(plane, is_scan)

    results = {}
    for name in settings.surface_passes:
        own, image = inputs[name], SURFACE_PASSES[name].image
        if name == "Mist":
            results[name] = _mist(own, scan.plane(layout.MIST), shown, met)
        elif name == "Depth":
            results[name] = picked(own, scan.plane(layout.SURFACE_DEPTH)).plus(1 - is_scan - is_kept, layout.NO_DEPTH)
        elif name == INDEX:
            results[name] = picked(own, scan.plane(layout.PASS_INDEX))
        else:
            fourth = picked(own.channels()[3], scan.plane((image, 3))) if image == layout.VECTOR else 1.0
            results[name] = picked(own, scan.image(image)).with_alpha(fourth)
    return results


def _mist(own: Value, scans: Value, shown: Value, met: Value | None) -> Value:
    """Return the mist, which is antialiased. The engine's has any sheets, but is full where it met nothing."""
    return (own - (shown - met) * (1 - scans)).clamped() if met else own.mixed(own.at_most(scans), shown)
