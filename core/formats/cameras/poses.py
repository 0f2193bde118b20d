"""Cameras' poses, and Nerfstudio's record of how it moved them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ...camera import Camera
from ...splats import Doubles
from .entries import matrix, number, parsed

OURS = "Written by Splat LOD, in the scan's coordinates"  # so no record applies to the file that says this


def view_of(pose: Doubles) -> Doubles:
    """Return the view matrix of a pose. Its scale is dropped, so that depth stays in the scan's units."""
    axes, scale = pose[:3, :3], np.linalg.norm(pose[:3, :3]) / 3**0.5
    if not (scale and np.abs(axes.T @ axes / scale**2 - np.eye(3)).max() < 0.02):
        raise ValueError("its rotation's axes are not at right angles")
    view = np.eye(4)
    view[:3, :3] = axes.T / scale
    view[:3, 3] = -view[:3, :3] @ pose[:3, 3]
    return view


def rigid_pose(camera: Camera) -> Doubles:
    """Return a camera's pose without its scale, or refuse one that is more than a turn and a move."""
    pose = camera.pose
    pose[:3, :3] /= np.cbrt(abs(np.linalg.det(pose[:3, :3])))
    if np.linalg.det(pose) < 0 or np.abs(pose[:3, :3].T @ pose[:3, :3] - np.eye(3)).max() > 1e-4:
        raise ValueError("it is mirrored or unevenly scaled against the scan, which the format cannot hold")
    return pose


def unscaled(camera: Camera) -> Camera:
    return replace(camera, view=view_of(camera.pose))


def nerfstudio_record(folders: list[Path]) -> Doubles | None:
    """Return the matrix by which Nerfstudio turned, moved and scaled a solve, if one of these folders records it."""
    for path in (folder / "dataparser_transforms.json" for folder in folders):
        if path.is_file():
            record = parsed(path)
            try:
                return np.diag([*[number(record, "scale")] * 3, 1]) @ matrix(record, "transform")
            except (TypeError, ValueError) as error:
                raise ValueError(f"{path}: {error}") from error
    return None
