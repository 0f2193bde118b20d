"""COLMAP's camera models, whose names the other formats use too."""

from collections.abc import Mapping

from ...camera import Camera
from ...distortion import TERMS, Distortion
from ...splats import Doubles

# The parameters of each, in the order of the models' numbers. Those with none cannot be drawn.
MODELS = {
    "SIMPLE_PINHOLE": "f cx cy",
    "PINHOLE": "fx fy cx cy",
    "SIMPLE_RADIAL": "f cx cy k1",
    "RADIAL": "f cx cy k1 k2",
    "OPENCV": "fx fy cx cy k1 k2 p1 p2",
    "OPENCV_FISHEYE": "fx fy cx cy k1 k2 k3 k4",
    "FULL_OPENCV": "fx fy cx cy k1 k2 p1 p2 k3 d1 d2 d3",
    "FOV": "",
    "SIMPLE_RADIAL_FISHEYE": "f cx cy k1",
    "RADIAL_FISHEYE": "f cx cy k1 k2",
    "THIN_PRISM_FISHEYE": "fx fy cx cy k1 k2 p1 p2 k3 k4 s1 s3",
    "RAD_TAN_THIN_PRISM_FISHEYE": "",
    "SIMPLE_DIVISION": "",
    "DIVISION": "",
    "SIMPLE_FISHEYE": "f cx cy",
    "FISHEYE": "fx fy cx cy",
    "EUCM": "",
    "EQUIRECTANGULAR": "",
}
_LETTERS = {"radial": "k", "tangential": "p", "rational": "d", "thin_prism": "s"}
_NAMES = {kind: [f"{letter}{n + 1}" for n in range(TERMS[kind])] for kind, letter in _LETTERS.items()}


def parameters_of(model: str) -> list[str]:
    """Return the names of a model's parameters, or refuse a model that cannot be drawn."""
    if not (names := MODELS.get(model)):
        cure = (
            "Undistort the dataset, as `colmap image_undistorter` does"
            if model in MODELS
            else "It is not one of COLMAP's"
        )
        raise ValueError(f"the camera model {model[:40]} cannot be drawn. {cure}")
    return names.split()


def camera_with(view: Doubles, size: tuple[int, int], values: Mapping[str, float], fisheye: bool) -> Camera:
    """Return the camera whose lens has these parameters."""
    terms = {kind: tuple(values.get(name, 0.0) for name in names) for kind, names in _NAMES.items()}
    focal = (values["f"], values["f"]) if "f" in values else (values["fx"], values["fy"])
    return Camera(view, size, focal, (values["cx"], values["cy"]), distortion=Distortion(**terms, fisheye=fisheye))


def values_of(camera: Camera) -> dict[str, float]:
    """Return a camera's intrinsics, and those terms of its distortion that are not zero."""
    if camera.orthographic:
        raise ValueError("it is orthographic, and the format holds only perspective cameras")
    values = dict(zip(("fx", "fy", "cx", "cy"), map(float, (*camera.focal, *camera.centre)), strict=True))
    for kind, names in _NAMES.items() if camera.distortion else ():
        values |= {name: term for name, term in zip(names, getattr(camera.distortion, kind), strict=True) if term}
    return values


def is_fisheye(camera: Camera) -> bool:
    return bool(camera.distortion and camera.distortion.fisheye)
