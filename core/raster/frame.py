"""Render a frame: select the cut through the trees, and then draw its tiles."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from ..camera import Camera
from ..checks import check_type
from ..images.frame import Frame
from ..options import Options
from ..runtime.simd import locate
from ..runtime.threads import CORES
from ..splats import Array, Floats
from .cpu.surfaces import make_surfaces
from .cpu.tile_pixels import make_images
from .cpu.tiles import draw
from .frame_forests import FrameForests, gather_forests
from .occlusion_prepass import occlusion_depths
from .placement import Placement, SceneLike, placements_of
from .select.budget import fit_budget
from .view_setup import make_views

# A pixel is finished when it lets this little light through. The rest could change it by a level, or by two.
_EXACT_TRANSMITTANCE, _LEAST_TRANSMITTANCE = 1 / 255, 1 / 128
_USUAL_SPLATS = 1_000_000  # in a frame, for the size of a pre-pass with no budget


class Cut(NamedTuple):
    """The cut through the trees. The views point into the rest, so keep it whole while they are used."""

    views: Array
    chosen: int | None
    gathered: FrameForests
    occlusion: Floats | None  # the depths of the pre-pass


def render(
    scene: SceneLike,
    camera: Camera,
    options: Options = Options(),  # noqa: B008 (it is frozen)
    *,
    limit: Floats | None = None,
    out: Floats | None = None,
    out_layers: Floats | None = None,
) -> Frame:
    """Draw through a camera that does not distort. The rest is as for the public `render`."""
    if isinstance(camera, Sequence | Mapping | Iterator):
        raise ValueError("camera must be one Camera. For many, use render_many")
    check_type(camera, Camera, "camera")
    check_type(options, Options, "options")
    images = make_images(camera.size, options, limit, out, out_layers)
    cut = select_cut(placements_of(scene), camera, options)
    # Tiles change the rounding, so they never follow the threads, and in an exact frame not the machine either.
    least, cores = (_EXACT_TRANSMITTANCE, 1) if options.exact else (_LEAST_TRANSMITTANCE, CORES)
    surfaces = make_surfaces(camera, options)
    drawn = draw(cut.views, images, least, options.threads, cores, surfaces)
    depth, layers = images.depth if options.depth else None, images.layers if options.layers else None
    passes = [image if image.size else None for image in surfaces[:3]] if surfaces else []
    return Frame(images.rgba, depth, layers, drawn, cut.chosen, cut.gathered.pending, *passes)


def select_cut(placements: Sequence[Placement], camera: Camera, options: Options, margin: int = 0) -> Cut:
    """Decide which splats stand for the placements, loading what streamed scans need and fitting any budget.

    Under a budget, or with a `margin`, what is hidden is coarser. So is what lies within that many pixels of an edge.
    """
    if camera.distortion:
        raise ValueError("the rasteriser draws only pinholes. A lens that distorts needs `offline.stitch.render`")
    gathered = gather_forests(placements, camera, options)
    views = make_views(gathered, camera, options)
    if options.exact or not (options.budget or margin):
        return Cut(views, None, gathered, None)
    budget = min(int(options.budget or _USUAL_SPLATS), 2**62)
    depths = occlusion_depths(gathered, camera, options, budget, margin)
    views["by_size"], views["occlusion"] = False, locate(depths)
    views["occlusion_scale"] = depths.shape[1] / camera.size[0], depths.shape[0] / camera.size[1]
    return Cut(views, options.budget and fit_budget(views, camera.size, budget, options.threads), gathered, depths)
