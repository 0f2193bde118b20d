"""Put the scans into Blender's own passes of surfaces."""

from splatlod.offline import deep_image as layout

from ...data.passes import INDEX, SURFACE_PASSES
from ..nodes import Value
from .packed_images import PackedImages

NO_DEPTH = 1e10
TRACE = 0.01  # of a pixel


def merged(
    scan: PackedImages, inputs: dict[str, Value], wanted: list[str], shown: Value, met: Value | None
) -> dict[str, Value]:
    """Return some of SURFACE_PASSES, given the parts of a pixel that the scans have and that any sheets had."""
    depth, results = scan.plane(layout.SURFACE_DEPTH), {}
    is_scan = depth.below(inputs["Depth"])
    is_scan = (is_scan.at_least(met.above(0.5)) if met else is_scan) * scan.plane(layout.IS_SURFACE)
    # Where there is no CG, all that the engine can have written is a see-through part of a sheet.
    is_kept = (1 - is_scan) * inputs["Alpha"].above(TRACE).at_least(met.below(TRACE)) if met else 1 - is_scan
    for name in wanted:
        own = inputs[name]
        if name == "Mist":  # which is antialiased
            unmet = shown - met if met else shown
            results[name] = (
                (own - unmet * (1 - scan.plane(layout.MIST))).clamped()
                if met
                else own.mixed(own.at_most(scan.plane(layout.MIST)), shown)
            )
        elif name == "Depth":
            results[name] = (own * is_kept).plus(depth, is_scan).plus(1 - is_scan - is_kept, NO_DEPTH)
        elif name == INDEX:
            results[name] = (own * is_kept).plus(scan.plane(layout.PASS_INDEX), is_scan)
        else:
            image = SURFACE_PASSES[name].image
            fourth = (own.channels()[3] * is_kept).plus(scan.plane((image, 3)), is_scan)
            results[name] = (own * is_kept).plus(scan.image(image), is_scan).with_alpha(fourth)
    return results
