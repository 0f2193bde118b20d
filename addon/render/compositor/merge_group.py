"""Build the node group that merges a view layer's picture with its scans."""

import math
from typing import NamedTuple

import bpy
from splatlod.offline import deep_image as layout

from ...data import aovs
from .. import nodes
from ..colour_management import from_display, to_display
from ..merge_settings import MergeSettings
from ..nodes import Value
from ..scan_images import ScanImages
from ..temporary_data import NAME
from .edge_unmixing import MeshPasses, UnmixedPixel, unmix

COLOUR, NUMBER = "NodeSocketColor", "NodeSocketFloat"
CRYPTOMATTE = "CryptoObject00"
OUTPUTS = {"Image": COLOUR, "Alpha": NUMBER}
INPUTS = OUTPUTS | {"Depth": NUMBER, "Environment": COLOUR, "Shadow Catcher": COLOUR, CRYPTOMATTE: COLOUR}
CATCHER_MARGIN = 0.1  # of a shadow catcher's depth: a scanned floor is thick, and may lie this far before it
FAINT = 0.02  # a denoiser may leave a trace of light where there is no mesh
# Workbench antialiases in log(colour + offset), and in Blender 4 does so with alpha too.
WORKBENCH_OFFSET = 1.0 if nodes.BLENDER_5 else 0.5


def new_group(images: ScanImages, settings: MergeSettings, shadow_apart: bool) -> bpy.types.NodeTree:
    """Add a merge group. With `shadow_apart`, shadows on a catcher are left out of its alpha.

    Its Image and Alpha inputs are rendered on transparent film. Each output stands in for the input of its name.
    Environment is what the meshes leave of the world, but in Workbench and with shadow catchers, all of it.
    """
    tree = bpy.data.node_groups.new(NAME, "CompositorNodeTree")
    passes = {name: COLOUR if name == aovs.COLOUR else NUMBER for name in images.passes}
    for side, sockets in (("INPUT", INPUTS | passes), ("OUTPUT", OUTPUTS | passes)):
        for name, kind in sockets.items():
            tree.interface.new_socket(name, in_out=side, socket_type=kind)
    inputs = {socket.name: Value(socket) for socket in nodes.add(tree, "NodeGroupInput").outputs}
    scan = _DeepLayers([nodes.image(tree, image) for image in images.images])
    gain = scan.images[layout.GAIN] if settings.is_lit else None
    image, alpha = _blend(_occlude(scan, settings, inputs, shadow_apart), gain, settings.colour_space)
    extra = (scan.images[layout.PASSES] if len(at) > 1 else scan.planes[at[0]] for at in images.passes.values())
    nodes.add(tree, "NodeGroupOutput", image.with_alpha(alpha), alpha, *extra)
    return tree


class _DeepLayers:
    """The packed images of `splatlod.offline.deep_image`, as nodes.

    A `parts` value holds how much of each layer is wanted, one a channel.
    """

    def __init__(self, images: list[tuple[Value, Value]]) -> None:
        self.images = [colour for colour, _ in images]
        self.planes = {(number, 3): alpha for number, (_, alpha) in enumerate(images)}  # by `layout.Plane`
        for number in range(layout.MATTES, len(images)):  # only these are read channel by channel
            self.planes |= {(number, channel): plane for channel, plane in enumerate(self.images[number].channels())}

    def parts_before(self, depth: Value) -> Value:
        """Return how much of each layer lies in front of a depth."""
        return ((depth - self.images[layout.STARTS]) * self.images[layout.SLOPES]).clamped()

    def colour(self, parts: Value) -> Value:
        return _weighted_sum([self.images[number] for number in layout.LAYER_IMAGES], parts)

    def alpha(self, parts: Value) -> Value:
        return _weighted_sum([self.planes[number, 3] for number in layout.LAYER_IMAGES], parts)


def _weighted_sum(layers: list[Value], parts: Value) -> Value:
    near, middle, far, _ = parts.channels()
    return (layers[0] * near).plus(layers[1], middle).plus(layers[2], far)


class _Shares(NamedTuple):
    """What the scans and the scene each give to a pixel. Colours are premultiplied."""

    scan: Value
    scan_alpha: Value
    light: Value  # the scene's
    weight: Value  # its alpha
    unoccluded: Value  # the part of the meshes' light that no scan hides; at most 0 where they give none


def _occlude(scan: _DeepLayers, settings: MergeSettings, inputs: dict[str, Value], shadow_apart: bool) -> _Shares:
    """Put the scans' layers, the meshes and the world in order of depth, and return what shows of each."""
    meshes, coverage, world = inputs["Image"], inputs["Alpha"], inputs["Environment"]
    if settings.workbench:
        meshes, world = _logarithm(meshes), _logarithm(world)
        coverage = coverage if nodes.BLENDER_5 else _logarithm(coverage) * (1 / math.log(1 + 1 / WORKBENCH_OFFSET))
        coverage = (coverage * 1.01).clamped()  # it sums its samples in half floats, which fall a little short of 1
    largest, empty = inputs[CRYPTOMATTE].channels()[1], scan.planes[layout.EMPTY_DEPTH]
    seen = unmix(MeshPasses(meshes, coverage, inputs["Depth"], largest, empty), settings)
    near, far, bare = scan.parts_before(seen.near), scan.parts_before(seen.far), 1 - coverage
    before_near, before_far = scan.alpha(near), scan.alpha(far)
    between = before_far - before_near
    hidden = coverage * before_near.plus(between, seen.far_share)
    colour = scan.colour(near.mixed(far, seen.far_share).mixed(1.0, bare))
    light = meshes.mixed(0.0, before_far).plus(seen.near_colour, between * (1 - seen.far_share))
    weight, shadow = coverage - hidden, inputs["Shadow Catcher"].clamped()
    if settings.catches_shadows:
        world *= shadow
    if settings.catches_shadows and not settings.shades_scans:
        floor = scan.colour(1 - scan.parts_before(seen.far * (1 - CATCHER_MARGIN))) * bare
        colour -= floor * (1 - shadow.each("POWER", 1 / 2.2))  # the scan is encoded for a display
    if not settings.transparent:
        gap = bare * scan.planes[layout.WORLD_SHARE]
        light, weight = light.plus(world, _world_weight(scan, settings, gap, coverage, seen)), weight + gap
    elif settings.catches_shadows and not shadow_apart:
        weight = weight.plus(bare * scan.planes[layout.WORLD_SHARE], 1 - shadow.luminance())
    if settings.workbench:
        light = _exponential(light / weight) * weight
    unoccluded = (meshes.luminance() * (1 / FAINT)).at_most(1) - before_near
    alpha = hidden.plus(bare, scan.planes[layout.TOTAL_ALPHA]) * scan.planes[layout.NOT_HELD_OUT]
    return _Shares(colour, alpha, light, weight, unoccluded)


def _world_weight(scan: _DeepLayers, settings: MergeSettings, gap: Value, coverage: Value, seen: UnmixedPixel) -> Value:
    """Return what the Environment input is multiplied by. `gap` is the part of the pixel that shows the world."""
    if settings.workbench or settings.catches_shadows:
        return gap
    if "EEVEE" in settings.engine:  # its blended surfaces do not dim the pass
        return scan.planes[layout.TRANSMITTANCE] * (1 - coverage * (1 - seen.found))
    return scan.planes[layout.TRANSMITTANCE]


def _logarithm(colour: Value) -> Value:
    """Convert to the space in which Workbench antialiases. `_exponential` converts back."""
    return (colour * (1 / WORKBENCH_OFFSET) + 1).each("LOGARITHM", math.e)


def _exponential(colour: Value) -> Value:
    return (colour.each("EXPONENT") - 1) * WORKBENCH_OFFSET


def _blend(shares: _Shares, gain: Value | None, colour_space: str) -> tuple[Value, Value]:
    """Return the merged colour and alpha.

    The scan and the light are added as displayed, which is how it was trained, and taken back through the view.
    What the display cannot show of the light is added again, so a pixel without a scan keeps its exact value.
    The gain multiplies the light of the scan's part of the pixel.
    """
    scan, scan_alpha, light, weight, unoccluded = shares
    alpha = scan_alpha + weight
    shown = to_display(light / weight, colour_space)
    both = scan.plus(shown, weight)
    blended = from_display((both / alpha).clamped(), colour_space)
    if gain:
        blended = blended.mixed(blended * gain, scan.luminance() / both.luminance())
    clipped = light - from_display(shown, colour_space) * weight
    # Highlights fall off steeply behind a scan: a scanned wall is about 96% opaque, and must still hide the sun.
    passing = (weight / alpha).at_least(unoccluded)
    return (blended * alpha).plus(clipped, passing * passing * passing), alpha
