"""The cameras.json that 3D Gaussian Splatting writes beside a scan."""

import numpy as np

from ...camera import Camera
from .entries import Entry, number, numbers, rounded_size
from .lens_models import values_of
from .poses import rigid_pose, view_of


def read_entry(entry: Entry) -> Camera:
    width, height = rounded_size([number(entry, "width"), number(entry, "height")])
    view = view_of(np.column_stack([numbers(entry, "rotation", 3, 3), numbers(entry, "position", 3)]))
    centre = number(entry, "cx", width / 2), number(entry, "cy", height / 2)
    return Camera(view, (width, height), (number(entry, "fx"), number(entry, "fy")), centre)


def write_entry(camera: Camera, image: str) -> Entry:
    if camera.distortion:
        raise ValueError("its lens has a distortion, which 3DGS's cameras.json cannot hold. Use another format")
    pose, (width, height) = rigid_pose(camera), camera.size
    place = {"position": pose[:3, 3].tolist(), "rotation": pose[:3, :3].tolist()}
    return {"img_name": image, "width": width, "height": height, **place, **values_of(camera)}
