"""Read glTF and GLB with KHR_gaussian_splatting, and that extension's drafts."""

import re
from dataclasses import replace

import numpy as np

from ...coordinates import EPSG_CODE, UNREFERENCED, Georeference, is_far, point
from ...maths.harmonics import basis, spread_directions
from ...maths.transforms import bake
from ...splats import Array, SplatFileError, Splats, concatenate, nearest_axis
from ..common.blocks import assemble, finite_only
from ..common.encodings import dc_of
from ..common.errors import check_count, checking_fields, damaged, unknown_version
from ..common.files import Fetch, Json, ScanFile
from ..spz import attributes
from .container import Buffers, entry, split_glb, unreadable_compression
from .nodes import EXTENSION, extras_of, scene_nodes, splat_primitives, world_matrices

_LINEAR_SPACES = ("lin_rec709_display", "BT.709")


class Gltf:
    """An open glTF: its nodes, and its splats by the mesh or as a whole scene."""

    def __init__(self, document: Json, binary: memoryview | None, fetch: Fetch) -> None:
        self._document, self._buffers = document, Buffers(document, binary, fetch)
        with checking_fields("glTF"):
            version = str(document["asset"].get("version", "2.0"))
            if not version.startswith("2"):
                raise unknown_version("glTF", version, "version 2")
            self.nodes, self._georeference = scene_nodes(document), Georeference(crs=_crs(document))
        if not self.nodes:
            raise SplatFileError("it holds no Gaussian splats. For ordinary geometry, use File > Import > glTF 2.0.")
        matrices = zip(self.nodes, world_matrices(self.nodes), strict=True)
        self._placements = [(node.mesh, matrix) for node, matrix in matrices if node.mesh is not None]

    def mesh(self, index: int) -> Splats:
        """Decode one mesh's splats, as stored."""
        with checking_fields("glTF"):
            primitives = splat_primitives(entry(self._document, "meshes", index))
            splats = concatenate([self._primitive(primitive) for primitive in primitives])
        return replace(splats, up="+Y", up_stated=True, georeference=self._georeference)

    def placed(self) -> Splats:
        """Decode the whole scene, with its nodes' transforms baked."""
        meshes = {index: self.mesh(index) for index in {index for index, _ in self._placements}}
        check_count(sum(len(meshes[index]) for index, _ in self._placements))
        try:
            return finite_only(bake([(meshes[index], matrix) for index, matrix in self._placements]))
        except ValueError as error:
            raise SplatFileError(f"{error}. Import it in Blender, which keeps its nodes apart.") from error

    def splats(self) -> Splats:
        """Decode a lone scan as stored, with the up axis that its node gives it. Several are decoded as `placed`.

        A node that only moves the scan far out is its offset.
        """
        if len(self._placements) > 1:
            return self.placed()
        [(index, matrix)] = self._placements
        is_offset = np.array_equal(matrix[:3, :3], np.eye(3)) and (is_far(matrix[:3, 3]) or self._georeference.crs)
        georeference = self._georeference._replace(offset=point(matrix[:3, 3])) if is_offset else UNREFERENCED
        return replace(self.mesh(index), up=nearest_axis(matrix[1, :3]), georeference=georeference)

    def _primitive(self, primitive: Json) -> Splats:
        """Decode a primitive from its SPZ or its attributes, with its colours in sRGB."""
        settings = primitive.get("extensions", {}).get(EXTENSION, {})
        extensions = primitive.get("extensions", {}) | settings.get("extensions", {})
        if "KHR_draco_mesh_compression" in extensions:
            raise unreadable_compression("Draco")
        if settings.get("kernel", "ellipse") != "ellipse":
            raise SplatFileError(f"its splats have the unknown shape {settings['kernel']!r}. Export them as ellipses.")
        packed = [value for name, value in extensions.items() if name.startswith("KHR_") and "spz" in name]
        if packed:
            splats = attributes.decode(self._buffers.view(packed[0]["bufferView"])).whole()
        else:
            splats = self._from_attributes(primitive["attributes"])
        return _encoded_as_srgb(splats) if settings.get("colorSpace") in _LINEAR_SPACES else splats

    def _from_attributes(self, attributes: dict[str, int]) -> Splats:
        """Decode a primitive that has one accessor for each property."""
        # Drafts put an underscore where the extension's name now goes.
        indices = {name.removeprefix(f"{EXTENSION}:").lstrip("_"): index for name, index in attributes.items()}
        harmonics = harmonic_names(_degree(indices))
        widths = {"POSITION": 3, "ROTATION": 4, "SCALE": 3, "OPACITY": 1} | dict.fromkeys(harmonics, 3)
        from_colour = {"OPACITY", harmonics[0]} - indices.keys() if "COLOR_0" in indices else set()  # as in drafts
        names = [name for name in widths if name not in from_colour] + (["COLOR_0"] if from_colour else [])
        accessors = {name: self._buffers.accessor(indices[name]) for name in names}
        arrays = {name: stored for name, (stored, _) in accessors.items()}
        count = len(arrays["POSITION"])
        self._buffers.check_backed(count)
        for name, stored in arrays.items():
            if stored.shape != (count, widths.get(name, stored.shape[1])):
                raise damaged(f"its {name} does not match its {count:,} splats")
        logarithmic = bool((arrays["SCALE"] < 0).any())  # as it was until April 2026

        def decode_block(rows: slice, block: Splats) -> None:
            def values(name: str) -> Array:
                stored, full_scale = accessors[name]
                return stored[rows] if full_scale == 1 else np.maximum(stored[rows] / np.float32(full_scale), -1)

            block.positions[:] = values("POSITION")
            block.rotations[:] = np.roll(values("ROTATION"), 1, axis=1)
            block.scales[:] = np.exp(values("SCALE")) if logarithmic else values("SCALE")
            if "OPACITY" in from_colour:
                block.opacities[:] = values("COLOR_0")[:, 3] if values("COLOR_0").shape[1] == 4 else 1
            else:
                block.opacities[:] = values("OPACITY")[:, 0]
            for k, name in enumerate(harmonics):
                block.sh[:, k] = dc_of(values("COLOR_0")[:, :3]) if name in from_colour else values(name)

        return assemble(count, _degree(indices), decode_block)


def open_file(file: ScanFile) -> Gltf:
    """Open a GLB or a glTF, without decoding its splats."""
    document, binary = split_glb(file.data) if bytes(file.data[:4]) == b"glTF" else (file.document, None)
    return Gltf(document, binary, file.fetch)


def _crs(document: Json) -> str:
    """Return the coordinate reference system that our writer notes, as glTF has no field for one."""
    crs = str(extras_of(document["asset"]).get("crs"))
    return crs if re.fullmatch(f"EPSG:{EPSG_CODE}", crs) else ""


def _degree(names: dict[str, int]) -> int:
    """Return the highest degree of harmonics that these attributes name."""
    return max((band for band in range(5) for name in names if name.startswith(f"SH_DEGREE_{band}_")), default=0)


def harmonic_names(degree: int) -> list[str]:
    """Return the names of the harmonics' attributes, in the order of `Splats.sh`."""
    return [f"SH_DEGREE_{band}_COEF_{index}" for band in range(degree + 1) for index in range(2 * band + 1)]


def _encoded_as_srgb(linear: Splats) -> Splats:
    """Refit harmonics of linear light to its sRGB encoding, which is what Splats holds."""
    sampling = basis(spread_directions() if linear.degree else np.eye(1, 3), linear.degree).astype(np.float32)
    fitting = np.linalg.pinv(sampling)

    def decode_block(rows: slice, block: Splats) -> None:
        block.fill(linear[rows])
        light = np.maximum(sampling @ block.sh + 0.5, 0)
        block.sh[:] = fitting @ (np.where(light < 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055) - 0.5)

    encoded = assemble(len(linear), linear.degree, decode_block)
    return replace(encoded, antialiased=linear.antialiased, dropped=linear.dropped + encoded.dropped)
