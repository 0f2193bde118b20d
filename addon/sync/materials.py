"""Read from a material's nodes how much it hides of the scans behind it, and whether it holds them out."""

import bpy

from .node_inputs import Source, live_nodes, output_of

PATTERNED = -1.0  # in place of an opacity that varies over the surface, as where a texture cuts holes
ENGINES = "CYCLES", "EEVEE"  # each may have an output node of its own


def opacity(material: bpy.types.Material, engine: str) -> float:
    """Return how much the surface hides of what is behind it, from 0 to 1, or PATTERNED."""
    surface = output_of(material, engine)
    return 0.0 if is_volume(material, engine) else _opacity(surface) if surface else 1.0


def is_volume(material: bpy.types.Material, engine: str) -> bool:
    """Say whether a material has a volume and no surface."""
    surface, volume = output_of(material, engine), output_of(material, engine, "Volume")
    return bool(volume and volume.node and not surface.node)


def has_volume(owner: bpy.types.Material | bpy.types.World | None) -> bool:
    return any(volume.node for engine in ENGINES if (volume := output_of(owner, engine, "Volume")))


def is_see_through(material: bpy.types.Material) -> bool:
    """Say whether Cycles' rays pass through all of it in part, and not only through a texture's holes."""
    return 0 < opacity(material, "CYCLES") < 1


def may_tint(material: bpy.types.Material, in_cycles: bool) -> bool:
    """Say whether it has a volume or a Transparent BSDF. In EEVEE, that has a colour only if it is Blended."""
    may_pass = material.node_tree and (in_cycles or material.surface_render_method == "BLENDED")
    passes = may_pass and any(node.type == "BSDF_TRANSPARENT" for node in live_nodes(material.node_tree))
    return bool(passes) or has_volume(material)


def is_displaced(material: bpy.types.Material | None) -> bool:
    """Say whether it truly moves its surface."""
    moves = material and material.displacement_method != "BUMP"
    return bool(moves) and any(to.node for engine in ENGINES if (to := output_of(material, engine, "Displacement")))


def is_holdout(material: bpy.types.Material | None) -> bool:
    """Say whether its surface is the Holdout shader."""
    return any(surface.type == "HOLDOUT" for engine in ENGINES if (surface := output_of(material, engine)))


def clamped(share: float) -> float:
    return min(max(share, 0.0), 1.0)


def _opacity(shader: Source) -> float:
    match shader.type:
        case "BSDF_TRANSPARENT":
            return 0.0
        case "BSDF_PRINCIPLED":
            return _factor(shader.input("Alpha"))
        case "MIX_SHADER":
            share, first, second = _factor(shader.input(0)), _opacity(shader.input(1)), _opacity(shader.input(2))
            if first == second:
                return first
            return PATTERNED if PATTERNED in (share, first, second) else first + share * (second - first)
    return 1.0


def _factor(source: Source) -> float:
    return PATTERNED if source.node else clamped(source.socket.default_value)
