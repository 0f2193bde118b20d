"""The jobs that make meshes of a scan, and their textures. All are in the world's coordinates."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from ...camera import Camera
from ...formats.common.errors import short_name
from ...meshing.mesh import Mesh
from ...runtime.progress import Progress
from ...splats import Array, Floats, SplatFileError
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report, percent_reporter
from .base import Answer, Job

if TYPE_CHECKING:
    from ...raster.placement import Placement

Surface = tuple[Array, Array]  # vertices, and faces that are anticlockwise from outside


@dataclass(frozen=True, eq=False)
class _FromViews(Job[Answer]):
    """Draw the copies of a scan, and make something of the pictures."""

    placements: tuple[Placed, ...]
    doing = "Finding the surfaces"

    def run(self, scans: LoadedScans, report: Report) -> Answer:
        placements = scans.place_all(self.placements, report)
        report(self.doing)
        try:
            return self.make(placements, percent_reporter(self.doing, report))
        except ValueError as error:
            raise SplatFileError(f"{short_name(self.placements[0].source.path)}: {error}.") from error

    def make(self, placements: list["Placement"], progress: Progress) -> Answer:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class MakeMesh(_FromViews[Mesh]):
    """Make a coloured mesh."""

    faces: int | None
    closed: bool
    resolution: int | None
    doing = "Making the mesh"

    def make(self, placements: list["Placement"], progress: Progress) -> Mesh:
        from ...meshing.make import make_mesh

        return make_mesh(
            placements, self.faces, closed=self.closed, resolution=self.resolution, up="+Z", progress=progress
        )


@dataclass(frozen=True, eq=False)
class BakeTexture(_FromViews[Array]):
    """Bake a texture for some triangles."""

    corners: Floats
    uvs: Floats
    size: int
    doing = "Baking the texture"

    def make(self, placements: list["Placement"], progress: Progress) -> Array:
        from ...meshing.texture import bake_texture
        from ...meshing.views import views_of

        return bake_texture(views_of(placements, "+Z", None), self.corners, self.uvs, self.size, progress)


@dataclass(frozen=True, eq=False)
class FindSurface(_FromViews[Surface]):
    """Make a proxy: a coarse mesh with no colours."""

    resolution: int

    def make(self, placements: list["Placement"], progress: Progress) -> Surface:
        from ...meshing.make import make_proxy

        return make_proxy(placements, self.resolution, progress)


@dataclass(frozen=True, eq=False)
class FindSeenSurface(_FromViews[Surface]):
    """Make a mesh of what one view shows."""

    camera: Camera
    resolution: int

    def make(self, placements: list["Placement"], progress: Progress) -> Surface:
        from ...query.seen_surface import seen_surface

        return seen_surface(placements, self.camera, self.resolution)
