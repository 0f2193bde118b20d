"""The transforms.json of NeRF, Instant NGP and Nerfstudio, and what `ns-export cameras` writes."""

import math
from pathlib import Path

import numpy as np

from ...camera import OPENGL, Camera
from ...splats import Doubles
from .entries import Entry, Size, matrix, number, numbers, rounded_size
from .lens_models import camera_with, is_fisheye, parameters_of, values_of
from .poses import rigid_pose, view_of

_TERMS = "k1", "k2", "k3", "k4", "p1", "p2"  # in the order of "distortion_params"
_RATIONAL = {"k4": "d1", "k5": "d2", "k6": "d3"}  # where there is a k5 or a k6, the terms have OpenCV's names
_FIRST_TURN = np.array([[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0], [0, 0, 0, 1.0]])


def from_solve(shared: Entry, path: Path) -> Doubles:
    """Return the matrix that was applied to the solver's poses when they were written to the file at `path`."""
    scale = np.diag([*[number(shared, "applied_scale", 1)] * 3, 1])
    if "applied_transform" in shared:
        return scale @ matrix(shared, "applied_transform")
    # Early versions of Nerfstudio did not note their turn, and it infers that from this folder.
    return scale @ _FIRST_TURN if (path.parent / "colmap/sparse/0").exists() else scale


def read_entry(entry: Entry, size: Size, fov: float | None) -> Camera:
    """Return the camera of a frame, to which the top level of its file has been added."""
    model = str(entry.get("camera_model", "")).strip().upper() or "OPENCV"
    parameters_of(model)
    width, height = rounded_size([number(entry, "w", size[0]), number(entry, "h", size[1])])
    focal = _focal(entry, (width, height), fov)
    lens = {"fx": focal, "fy": number(entry, "fl_y", focal), **_terms(entry, model)}
    lens |= {"cx": number(entry, "cx", width / 2), "cy": number(entry, "cy", height / 2)}
    view = view_of(matrix(entry, "transform_matrix" if "transform_matrix" in entry else "transform") @ OPENGL)
    fisheye = "FISHEYE" in model or str(entry.get("is_fisheye")).lower() in ("true", "1")
    return camera_with(view, (width, height), lens, fisheye)


def _focal(entry: Entry, size: Size, fov: float | None) -> float:
    if "fl_x" in entry:
        return number(entry, "fl_x")
    if "camera_angle_x" in entry:
        return size[0] / 2 / (math.tan(number(entry, "camera_angle_x") / 2) or math.nan)
    if fov is None:
        raise ValueError('it has no lens, as "fl_x" and "camera_angle_x" are missing. Give a field of view (--fov)')
    return size[1] / 2 / (math.tan(math.radians(fov) / 2) or math.nan)


def _terms(entry: Entry, model: str) -> dict[str, float]:
    if "distortion_params" in entry:
        return dict(zip(_TERMS, numbers(entry, "distortion_params", len(_TERMS)).tolist(), strict=True))
    is_rational = model == "FULL_OPENCV" or ("FISHEYE" not in model and entry.keys() & {"k5", "k6"})
    names = {name: name for name in _TERMS} | {"sx1": "s1", "sy1": "s3"} | (_RATIONAL if is_rational else {})
    return {name: number(entry, key, 0) for key, name in names.items()}


def write_lens(camera: Camera) -> Entry:
    """Return what a file says of a camera's lens, at its top level or in a frame."""
    values, (width, height) = values_of(camera), camera.size
    lens: dict[str, object] = {
        "camera_model": "OPENCV_FISHEYE" if is_fisheye(camera) else "OPENCV",
        "w": width,
        "h": height,
    }
    lens |= {"fl_x": values.pop("fx"), "fl_y": values.pop("fy"), "cx": values.pop("cx"), "cy": values.pop("cy")}
    if values.keys() - {*_TERMS}:
        raise ValueError("its lens has rational or thin prism terms, which Nerfstudio lacks. Write it for COLMAP")
    return lens | dict.fromkeys(_TERMS, 0.0) | values


def write_pose(camera: Camera, image: str) -> Entry:
    return {"file_path": image, "transform_matrix": (rigid_pose(camera) @ OPENGL).tolist()}
