"""Share each pixel out by the Depth pass, for the renders that cannot have sheets."""

import math

from splatlod.offline import deep_image as layout

from .. import nodes
from ..merge_settings import MergeSettings
from ..nodes import Value
from .blending import Shares, weighted_sum
from .edge_unmixing import MeshPasses, UnmixedPixel, unmix
from .packed_images import PackedImages

CRYPTOMATTE = "CryptoObject00"
CATCHER_MARGIN = 0.1  # of a shadow catcher's depth: a scanned floor is thick, and may lie this far before it
FAINT = 0.02  # a denoiser may leave a trace of light where there is no mesh
# Workbench antialiases in log(colour + offset), and in Blender 4 does so with alpha too.
WORKBENCH_OFFSET = 1.0 if nodes.BLENDER_5 else 0.5


def share(scan: PackedImages, settings: MergeSettings, inputs: dict[str, Value]) -> Shares:
    """Put the scans' layers, the meshes and the world in order of depth, and return what shows of each."""
    meshes, coverage, world = inputs["Image"], inputs["Alpha"], inputs["Environment"]
    if settings.workbench:
        meshes, world = _logarithm(meshes), _logarithm(world)
        coverage = coverage if nodes.BLENDER_5 else _logarithm(coverage) * (1 / math.log(1 + 1 / WORKBENCH_OFFSET))
        coverage = (coverage * 1.01).clamped()  # it sums its samples in half floats, which fall a little short of 1
    largest, empty = inputs[CRYPTOMATTE].channels()[1], scan.plane(layout.EMPTY_DEPTH)
    seen = unmix(MeshPasses(meshes, coverage, inputs["Depth"], largest, empty), settings)
    near, far, bare = _parts_before(scan, seen.near), _parts_before(scan, seen.far), 1 - coverage
    colours, alphas = [scan.image(name) for name in layout.LAYERS], [scan.plane((name, 3)) for name in layout.LAYERS]
    before_near, before_far = _weighted_sum(alphas, near), _weighted_sum(alphas, far)
    between = before_far - before_near
    hidden = coverage * before_near.plus(between, seen.far_share)
    colour = _weighted_sum(colours, near.mixed(far, seen.far_share).mixed(1.0, bare))
    if settings.catches_shadows and not settings.shades_scans:
        floor = _weighted_sum(colours, 1 - _parts_before(scan, seen.far * (1 - CATCHER_MARGIN))) * bare
        colour -= floor * (1 - inputs["Shadow Catcher"].clamped().each("POWER", 1 / 2.2))  # the scan is in levels
    light = meshes.mixed(0.0, before_far).plus(seen.near_colour, between * (1 - seen.far_share))
    gap = bare * scan.plane(layout.WORLD_SHARE)
    world *= _world_weight(scan, settings, gap, coverage, seen)
    unoccluded = (meshes.luminance() * (1 / FAINT)).at_most(1) - before_near
    alpha = hidden.plus(bare, scan.plane(layout.TOTAL_ALPHA))
    return Shares(colour, alpha, light, coverage - hidden, gap, world, unoccluded=unoccluded)


def from_workbench(light: Value, weight: Value) -> Value:
    """Return the premultiplied light of a sum that was taken as Workbench antialiases."""
    return ((light / weight).each("EXPONENT") - 1) * WORKBENCH_OFFSET * weight


def _logarithm(colour: Value) -> Value:
    return (colour * (1 / WORKBENCH_OFFSET) + 1).each("LOGARITHM", math.e)


def _parts_before(scan: PackedImages, depth: Value) -> Value:
    """Return how much of each layer lies in front of a depth, one to a channel."""
    return ((depth - scan.image(layout.STARTS)) * scan.image(layout.SLOPES)).clamped()


def _weighted_sum(layers: list[Value], parts: Value) -> Value:
    return weighted_sum(layers, parts.channels())


def _world_weight(
    scan: PackedImages, settings: MergeSettings, gap: Value, coverage: Value, seen: UnmixedPixel
) -> Value:
    """Return what the Environment input is multiplied by. `gap` is the part of the pixel that shows the world."""
    if settings.workbench or settings.catches_shadows:
        return gap
    if "EEVEE" in settings.engine:  # its blended surfaces do not dim the pass
        return scan.plane(layout.TRANSMITTANCE) * (1 - coverage * (1 - seen.found))
    return scan.plane(layout.TRANSMITTANCE)
