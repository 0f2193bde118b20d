"""Read and write the cameras of a scan: COLMAP's models, and the JSON of NeRF, Nerfstudio and 3D Gaussian Splatting."""

from .photographs import Photograph, find_photograph
from .read import read_cameras, read_photographs
from .write import CameraFormat, write_cameras

__all__ = ["CameraFormat", "Photograph", "find_photograph", "read_cameras", "read_photographs", "write_cameras"]
