"""Read Gaussian-splat scans and draw them on the CPU: file -> Splats -> Scan -> placements + Camera -> Frame."""

from importlib import import_module
from typing import TYPE_CHECKING

from .runtime.submodules import submodule

__all__ = ["Bounds", "Cache", "Camera", "Distortion", "Fitted", "Frame", "Hits", "Look", "Mesh", "Options"]
__all__ += ["Placement", "Ranges", "Scan", "SplatFileError", "Splats"]
__all__ += ["bounds", "build", "cast_rays", "fit", "guess_up", "load", "make_mesh", "raycast", "read", "read_cameras"]
__all__ += ["render", "render_many", "write", "write_cameras"]

# Each name is imported on first use, so that Blender's own process never loads Numba, and the command can set NumPy up.
if TYPE_CHECKING:
    from .camera import Camera
    from .distortion import Distortion
    from .edit.up_axis import guess_up
    from .export.fit import Fitted, fit
    from .export.writer import write
    from .formats import read
    from .formats.cameras.read import read_cameras
    from .formats.cameras.write import write_cameras
    from .images.frame import Frame
    from .lod.cache import Cache
    from .lod.loading import load
    from .lod.scan import Scan, build
    from .look import Look
    from .meshing.make import make_mesh
    from .meshing.mesh import Mesh
    from .offline.batch import render_many
    from .offline.stitch import render
    from .options import Options
    from .query.bounds import Bounds, bounds
    from .query.ranges import Ranges, cast_rays
    from .query.rays import Hits, raycast
    from .raster.placement import Placement
    from .splats import SplatFileError, Splats

    __version__: str
else:
    _NAMES = {
        ".camera": ["Camera"],
        ".distortion": ["Distortion"],
        ".edit.up_axis": ["guess_up"],
        ".export.fit": ["Fitted", "fit"],
        ".export.writer": ["write"],
        ".formats": ["read"],
        ".formats.cameras.read": ["read_cameras"],
        ".formats.cameras.write": ["write_cameras"],
        ".images.frame": ["Frame"],
        ".lod.cache": ["Cache"],
        ".lod.loading": ["load"],
        ".lod.scan": ["Scan", "build"],
        ".look": ["Look"],
        ".meshing.make": ["make_mesh"],
        ".meshing.mesh": ["Mesh"],
        ".offline.batch": ["render_many"],
        ".offline.stitch": ["render"],
        ".options": ["Options"],
        ".query.bounds": ["Bounds", "bounds"],
        ".query.ranges": ["Ranges", "cast_rays"],
        ".query.rays": ["Hits", "raycast"],
        ".raster.placement": ["Placement"],
        ".splats": ["SplatFileError", "Splats"],
    }

    def __getattr__(name: str) -> object:
        for module, names in _NAMES.items():
            if name in names:
                return getattr(import_module(module, __name__), name)
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        return submodule(__name__, name)

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
