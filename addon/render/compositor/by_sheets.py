"""Share each pixel out, where the engine has put the scans in order with the CG by their sheets.

The sheets hold out what is behind them, so the render has the CG as it should show, and the rest is transparent. That
rest is divided among the sheets and the world. The engine says how much each sheet has, as exactly as it samples.
"""

from functools import reduce
from typing import NamedTuple

from splatlod.offline import deep_image as layout

from ..merge_settings import MergeSettings
from ..nodes import Value
from ..sheet_passes import AOV, EMISSION, LIGHT_GROUP_PASSES, WORLD_AOV
from .blending import Shares, weighted_sum
from .packed_images import PackedImages

TRACE_OF_CG = 0.05  # of a pixel. With less, it fades to the scans' exact picture
NEARBY = 0.05  # the weight of the world round a pixel, for where no sample saw it
TRACE = 0.01  # of a pixel
ENOUGH = 0.25  # of a pixel, to tell the world by
REACH, FAR = 3, 40  # pixels. EEVEE dithers, and so may need to look far


class Seen(NamedTuple):
    """The parts of a pixel in which the engine met each sheet."""

    sheets: list[Value]
    surfaces: Value  # of all three, as Blender's passes of surfaces count it
    open: Value  # what the Environment pass has of the world
    tint: Value | None = None


def share_without_cg(scan: PackedImages, inputs: dict[str, Value]) -> Shares:
    """Return the shares of a scene that has only scans and its world."""
    nothing, gap = inputs["Alpha"], scan.plane(layout.WORLD_SHARE)
    world = inputs["Environment"] * scan.plane(layout.TRANSMITTANCE)
    return Shares(scan.image(layout.WHOLE), scan.plane(layout.TOTAL_ALPHA), inputs["Image"], nothing, gap, world)


def share(scan: PackedImages, settings: MergeSettings, inputs: dict[str, Value]) -> tuple[Shares, Value]:
    """Return the shares, and the part of the pixel that Blender's passes already give to the sheets."""
    inputs = _without_world(inputs) if settings.keeps_film else inputs
    cg, alpha = inputs["Alpha"].clamped(), scan.plane(layout.TOTAL_ALPHA)
    clear, passed = 1 - cg, (1 - alpha).at_least(0)
    seen = _seen_by_cycles(inputs, clear, settings) if settings.in_cycles else _seen_by_eevee(inputs, clear)
    if settings.denoises:  # which Cycles does to the CG's light, and not to its alpha
        cg = cg.mixed(cg.denoised().clamped(), (cg * clear).dilated(1).above(0))
        clear = 1 - cg
    parts, filled = _parts(seen.sheets, [scan.plane((name, 3)) * clear for name in layout.SHEETS], passed, cg)
    colour = weighted_sum([scan.image(name) for name in layout.SHEETS], parts)
    shown, gap = _sum(parts), filled * scan.plane(layout.WORLD_SHARE)
    if settings.catches_shadows:
        world = inputs["Environment"] * gap
    else:  # EEVEE knows where holdout meshes have cut the pass
        weight = filled * scan.plane(layout.TRANSMITTANCE) if settings.in_cycles else gap
        reaches = (REACH,) if settings.in_cycles else (REACH, FAR)
        world = _whole_world(inputs["Environment"], seen.open, reaches) * weight
    # Where the scans show, so does all that they let through. What of that is not the world is CG behind them.
    behind = (shown * passed / alpha - filled * passed).at_least(0).at_most(cg)
    own, tint = inputs["Image"], seen.tint
    if settings.sheets_glow:
        glow = scan.image(layout.GLOW) * (shown if settings.blur else _sum(seen.sheets))
        own, tint = _tint_in(own - glow, glow) if settings.has_see_through else ((own - glow) * _not_exact(cg), None)
    light = own * (behind / cg)
    front = own - light, cg - behind
    return Shares(colour, shown, light, behind, gap, world, front, tint), seen.surfaces


def _parts(seen: list[Value], due: list[Value], passed: Value, cg: Value) -> tuple[list[Value], Value]:
    """Return the part of the pixel that each sheet has, and how much shows of what lies beyond them all.

    What no sheet took goes to those that fall short of their `due`, as where the picture has no sheets, and beyond.
    """
    clear, exact = 1 - cg, 1 - _not_exact(cg)
    scale = (clear / _sum(seen)).at_most(1)
    seen = [part * scale for part in seen]
    seen = [part.mixed(part.at_most(owed), exact) for part, owed in zip(seen, due, strict=True)]
    short = [(owed - part).at_least(0) for part, owed in zip(seen, due, strict=True)]
    filled = ((clear - _sum(seen)) / _sum(short).plus(passed, clear)).clamped()
    return [part.plus(lacking, filled) for part, lacking in zip(seen, short, strict=True)], filled * clear


def _not_exact(cg: Value) -> Value:
    return (cg * (1 / TRACE_OF_CG)).clamped()


def _tint_in(rest: Value, glow: Value) -> tuple[Value, Value]:
    """Split what is left of a render without the sheets' glow into the CG's own light and its tint.

    Light is never negative, so that much was absorbed. The alpha is a mean, so other channels have gained as much.
    """
    change = rest / glow
    gained, lost = change.at_least(0.0), (change * -1.0).at_least(0.0).at_most(1.0)
    shift = gained * (_sum(lost.channels()[:3]) / _sum(gained.channels()[:3])).at_most(1) - lost
    return rest - shift * glow, shift + 1.0


def _seen_by_cycles(inputs: dict[str, Value], clear: Value, settings: MergeSettings) -> Seen:
    """Read the light groups, which have the sheets' faint glow as whatever is before them has dimmed it."""
    glows = [inputs[name] for name in LIGHT_GROUP_PASSES]
    # The alpha has the mean of what passes, which for grey is also its luminance.
    means = [_sum(glow.channels()[:3]) * (1 / 3) if settings.has_see_through else glow.luminance() for glow in glows]
    sheets = [mean * (1 / (EMISSION * settings.exposure)) for mean in means]
    tint = (_sum(glows) + 1e-4 * EMISSION) / (_sum(means) + 1e-4 * EMISSION) if settings.has_see_through else None
    return Seen(sheets, met := _sum(sheets), (clear - met).at_least(0), tint)


def _seen_by_eevee(inputs: dict[str, Value], clear: Value) -> Seen:
    """Read the AOVs. Like all passes but the picture, they ignore volumes and Blended surfaces.

    How much of those is before the sheets is known where the scans are opaque, and taken to be the same close by.
    """
    sheets = inputs[AOV].channels()[:3]
    met, bare = _sum(sheets), inputs[WORLD_AOV]
    passing = (clear / (met + bare)).clamped()
    around = (clear / met).clamped().with_alpha(1.0).masked(met.each("POWER", 8)).blurred(REACH).channels()
    passing = passing.at_least(around[0] / around[3])
    return Seen([sheet * passing for sheet in sheets], met, bare)


def _without_world(inputs: dict[str, Value]) -> dict[str, Value]:
    """Make EEVEE's render on opaque film look like one on transparent film, but for how the CG has tinted the world."""
    met, bare = _sum(inputs[AOV].channels()[:3]), inputs[WORLD_AOV]
    passing = ((1 - inputs["Alpha"] + TRACE) / (met + TRACE)).clamped()
    image = inputs["Image"].plus(inputs["Environment"], passing * -1.0)
    return inputs | {"Image": image, "Alpha": inputs["Alpha"] - bare * passing}


def _whole_world(environment: Value, part: Value, reaches: tuple[int, ...]) -> Value:
    """Return the world's light, from a pass that has only a part of it. Where that is too little, look round."""
    known = environment.with_alpha(part)
    for reach in reaches:
        around, lacking = known.blurred(reach), (1 - part * (1 / ENOUGH)).clamped() * NEARBY
        environment, part = environment.plus(around, lacking), part.plus(around.channels()[3], lacking)
    return environment / part


def _sum(values: list[Value]) -> Value:
    return reduce(Value.__add__, values)
