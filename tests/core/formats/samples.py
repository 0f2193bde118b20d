"""Splats to test with, ways to compare them, and files made without the library's writers."""

import base64
import gzip
import json
import struct
from dataclasses import replace

import numpy as np
from splatlod import Splats
from splatlod.maths.quaternions import rotation_matrices
from splatlod.splats import SH_DC

KHR = "KHR_gaussian_splatting"


def random_splats(count=40, degree=1, seed=0, **changes):
    """Within the range of every format, and symmetric in no way."""
    random = np.random.default_rng(seed)
    rotations = random.normal(size=(count, 4))
    sh = random.uniform(-0.9, 0.9, (count, (degree + 1) ** 2, 3))
    sh[:, 0] *= 1.8
    arrays = (
        random.uniform((-1, -2, 0), (3, 1, 5), (count, 3)),
        np.exp(random.uniform(-5, -2, (count, 3))),
        rotations / np.linalg.norm(rotations, axis=1, keepdims=True),
        random.uniform(0, 1, count),
        sh,
    )
    return replace(Splats(*(array.astype(np.float32) for array in arrays)), **changes)


def covariances(splats):
    axes = rotation_matrices(splats.rotations.astype(np.float64)) * splats.scales[:, None]
    return axes @ axes.swapaxes(1, 2)


def in_order_of(wanted, positions):
    """The rows of `positions` that are nearest to each wanted splat, for formats that sort."""
    rows = np.square(wanted.positions[:, None] - positions).sum(axis=2).argmin(axis=1)
    assert len(set(rows)) == len(positions)
    return rows


def assert_same(got, wanted, position=1e-5, scale=1e-5, rotation=1e-5, opacity=1e-5, dc=1e-5, rest=1e-5):
    assert got.sh.shape == wanted.sh.shape
    np.testing.assert_allclose(got.positions, wanted.positions, rtol=0, atol=position)
    np.testing.assert_allclose(got.scales, wanted.scales, rtol=scale, atol=1e-8)
    signs = np.sign((got.rotations * wanted.rotations).sum(axis=1, keepdims=True))
    np.testing.assert_allclose(got.rotations * signs, wanted.rotations, rtol=0, atol=rotation)
    np.testing.assert_allclose(got.opacities, wanted.opacities, rtol=0, atol=opacity)
    np.testing.assert_allclose(got.sh[:, 0], wanted.sh[:, 0], rtol=0, atol=dc)
    np.testing.assert_allclose(got.sh[:, 1:], wanted.sh[:, 1:], rtol=0, atol=rest)


def ply_columns(splats):
    groups = {
        "f_dc": splats.sh[:, 0],
        "f_rest": splats.sh[:, 1:].swapaxes(1, 2).reshape(len(splats), -1),
        "scale": np.log(splats.scales),
        "rot": splats.rotations,
    }
    columns = dict(zip("xyz", splats.positions.T, strict=True))
    columns |= {f"{name}_{index}": column for name, rows in groups.items() for index, column in enumerate(rows.T)}
    columns["opacity"] = np.log(splats.opacities / (1 - splats.opacities))
    return {name: column.copy() for name, column in columns.items()}


def ply_file(columns, encoding="binary_little_endian", before=(), earlier_rows=b"", after=(), newline="\n"):
    count = len(columns["x"])
    properties = [f"property {column.dtype.name} {name}" for name, column in columns.items()]
    lines = ["ply", f"format {encoding} 1.0", *before, f"element vertex {count}", *properties, *after, "end_header", ""]
    table = np.rec.fromarrays(list(columns.values()))
    if encoding == "ascii":
        body = "".join(" ".join(map(str, row)) + newline for row in table.tolist()).encode()
    else:
        body = table.astype(table.dtype.newbyteorder(">" if "big" in encoding else "<")).tobytes()
    return newline.join(lines).encode() + earlier_rows + body


def spz_file(body, version=3, count=1, degree=0, bits=12, flags=0):
    return gzip.compress(struct.pack("<4sIIBBBx", b"NGSP", version, count, degree, bits, flags) + bytes(body), mtime=0)


def ksplat_file(sections, level):
    """Each section has one full bucket of 4 splats, a partial one with the others, and a spare row."""
    head = struct.pack("<BB2x4IH14xff", 0, 1, *[len(sections)] * 2, *[sum(map(len, sections))] * 2, level, -1, 1)
    head, bodies = head.ljust(4096, b"\0"), b""
    for splats in sections:
        count, shape = len(splats), "<f2" if level else "<f4"
        buckets = (4, 2, 16.0, 12, 32767, 0, 1, 1) if level else (0,) * 8
        head += struct.pack("<4IfH2x4IH", count, count + 1, *buckets, splats.degree).ljust(1024, b"\0")
        positions = splats.positions
        if level:
            centres = np.array([[0, 0, 0], [1, -1, 2]], "<f4")
            bodies += struct.pack("<I", count - 4) + centres.tobytes()
            positions = np.rint((positions - centres.repeat([4, count - 4], axis=0)) * 32767 / 8 + 32767).astype("<u2")
        rgba = np.column_stack([splats.sh[:, 0] * SH_DC + 0.5, splats.opacities])
        parts = [
            positions,
            splats.scales.astype(shape),
            splats.rotations.astype(shape),
            np.rint(rgba * 255).astype("u1"),
        ]
        for band in range(1, splats.degree + 1):
            values = splats.sh[:, band**2 : (band + 1) ** 2].swapaxes(1, 2).reshape(count, -1)
            parts.append(np.rint(values * 127.5 + 127.5).astype("u1") if level == 2 else values.astype(shape))
        rows = np.hstack([np.ascontiguousarray(part).view("u1") for part in parts])
        bodies += rows.tobytes() + bytes(rows.shape[1])
    return head + bodies


class GltfFile:
    def __init__(self):
        self.document = {"asset": {"version": "2.0"}, "meshes": [], "accessors": [], "bufferViews": []}
        self.binary = b""

    def view(self, data, **more):
        self.document["bufferViews"].append(
            {"buffer": 0, "byteOffset": len(self.binary), "byteLength": len(data)} | more
        )
        self.binary += data + bytes(-len(data) % 4)
        return len(self.document["bufferViews"]) - 1

    def accessor(self, values, **more):
        """Rows lie 4 bytes apart, after an offset, so that both are always exercised."""
        values = np.ascontiguousarray(values).reshape(len(values), -1)
        rows = np.pad(values.view("u1"), ((0, 0), (0, 4 + -values[0].nbytes % 4)), constant_values=99)
        accessor = {
            "bufferView": self.view(b"skip" + rows.tobytes(), byteStride=rows.shape[1]),
            "byteOffset": 4,
            "componentType": {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "f4": 5126}[values.dtype.str[1:]],
            "count": len(values),
            "type": {1: "SCALAR", 3: "VEC3", 4: "VEC4"}[values.shape[1]],
        }
        self.document["accessors"].append(accessor | more)
        return len(self.document["accessors"]) - 1

    def primitive(self, splats, **settings):
        properties = {
            "ROTATION": splats.rotations[:, [1, 2, 3, 0]],
            "SCALE": splats.scales,
            "OPACITY": splats.opacities,
        }
        for band in range(splats.degree + 1):
            properties |= {f"SH_DEGREE_{band}_COEF_{n}": splats.sh[:, band**2 + n] for n in range(2 * band + 1)}
        attributes = {"POSITION": splats.positions} | {f"{KHR}:{name}": values for name, values in properties.items()}
        return {
            "mode": 0,
            "attributes": {name: self.accessor(values) for name, values in attributes.items()},
            "extensions": {KHR: {"kernel": "ellipse", "colorSpace": "srgb_rec709_display"} | settings},
        }

    def mesh(self, *primitives, **more):
        self.document["meshes"].append({"primitives": list(primitives)} | more)
        return len(self.document["meshes"]) - 1

    def text(self, uri=None):
        uri = uri or "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        return json.dumps(self.document | {"buffers": [{"uri": uri, "byteLength": len(self.binary)}]}).encode()
