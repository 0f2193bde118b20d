"""Find how much an object's faces hide of the scans behind them, in one viewport's shading."""

from typing import Any, NamedTuple

from ...data.edit_settings import PROXY
from ...sync import cameras, materials
from ...sync.materials import PATTERNED

RETOPOLOGY = 0.4  # the opacity of a mesh in edit mode, under that overlay


class FaceOpacity(NamedTuple):
    """How opaque some faces are, from 0 to 1 or PATTERNED, and whether they are culled from behind."""

    opacity: float = 1.0
    one_sided: bool = False


class Shading(NamedTuple):
    """All of a viewport that the opacity of faces depends on."""

    engine: str  # "WORKBENCH", "EEVEE" or "CYCLES"
    colours: str = ""  # where Workbench takes them from
    culls: bool = False  # Workbench leaves out back faces
    has_holes: bool = False  # the depth buffer has those of patterned faces
    retopology: bool = False

    @classmethod
    def of(cls, space: Any, scene: Any) -> "Shading":
        kind, engine, overlay = space.shading.type, scene.render.engine, space.overlay
        retopology = overlay.show_overlays and overlay.show_retopology
        if kind in ("WIREFRAME", "SOLID") or engine == cameras.WORKBENCH:
            shading = scene.display.shading if kind == "RENDERED" else space.shading
            return cls("WORKBENCH", shading.color_type, shading.show_backface_culling, kind == "SOLID", retopology)
        if kind == "MATERIAL" or "EEVEE" in engine:
            return cls("EEVEE", has_holes=overlay.show_overlays, retopology=retopology)
        return cls("CYCLES", retopology=retopology)


def face_opacities(obj: Any, shading: Shading) -> list[FaceOpacity]:
    """Return the opacity for each of an object's material slots, or one for all."""
    if obj.is_shadow_catcher or obj.original.get(PROXY):  # it stands in for a scan, which is drawn over it
        return [FaceOpacity(0.0)]
    if obj.mode == "EDIT" and shading.retopology:
        return [FaceOpacity(RETOPOLOGY)]
    if obj.mode == "SCULPT" and shading.has_holes:  # with Multires or Dyntopo, its mesh is not what is drawn
        return [FaceOpacity(PATTERNED)]
    if shading.engine == "WORKBENCH" and shading.colours not in ("MATERIAL", "TEXTURE"):
        return [FaceOpacity(materials.clamped(obj.color[3]) if shading.colours == "OBJECT" else 1.0, shading.culls)]
    if shading.engine != "WORKBENCH" and not obj.visible_camera:
        return [FaceOpacity(0.0)]
    return [_of_material(slot.material, shading) for slot in obj.material_slots] or [_of_material(None, shading)]


def _of_material(material: Any, shading: Shading) -> FaceOpacity:
    if not material or shading.engine == "WORKBENCH":
        return FaceOpacity(materials.clamped(material.diffuse_color[3]) if material else 1.0, shading.culls)
    opacity = materials.opacity(material, shading.engine)
    if opacity == PATTERNED and not (shading.has_holes and material.surface_render_method == "DITHERED"):
        opacity = 1.0
    return FaceOpacity(opacity, shading.engine == "EEVEE" and material.use_backface_culling)
