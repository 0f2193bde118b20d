import json
import struct
from dataclasses import replace

import numpy as np
import pytest
import splatlod
from splatlod.formats import read_nodes, read_placed
from splatlod.splats import SH_DC, concatenate

from tests.core.formats.samples import KHR, GltfFile, assert_same, random_splats
from tests.links import link

SPLATS, OTHERS = random_splats(), random_splats(9, degree=0, seed=1)


@pytest.fixture
def file():
    file = GltfFile()
    file.mesh(file.primitive(SPLATS), name="statue", extras={"kind": "stone", "age": 1})
    return file


@pytest.fixture
def primitive(file):
    return file.document["meshes"][0]["primitives"][0]


def test_buffers_may_be_inline_or_beside_the_file(opened, saved, file):
    saved("data/my scan.bin", file.binary)
    assert_same(opened("a.gltf", file.text()), SPLATS)
    assert_same(opened("b.gltf", file.text("data/my%20scan.bin")), SPLATS)


def test_whole_numbers_may_be_written_with_a_point(saved, file):
    path = saved("a.gltf", json.dumps(json.loads(file.text(), parse_int=float)).encode())
    assert_same(splatlod.read(path), SPLATS)
    assert repr(read_nodes(path)[0].extras["age"]) == "1.0"


@pytest.mark.parametrize(("signed", "unsigned"), [("i1", "u1"), ("i2", "u2")])
def test_normalised_components(opened, file, primitive, signed, unsigned):
    stored = {"ROTATION": (np.roll(SPLATS.rotations, -1, 1), signed), "OPACITY": (SPLATS.opacities, unsigned)}
    for name, (values, kind) in stored.items():
        integers = np.rint(values * np.iinfo(kind).max).astype(kind)
        primitive["attributes"][f"{KHR}:{name}"] = file.accessor(integers, normalized=True)
    primitive["attributes"][f"{KHR}:SCALE"] = file.accessor(np.full((40, 3), 2, unsigned))
    step = 1 / np.iinfo(signed).max
    assert_same(opened("a.gltf", file.text()), replace(SPLATS, scales=np.full((40, 3), 2)), rotation=step, opacity=step)


@pytest.mark.parametrize("has_base", [True, False])
def test_sparse_accessors(opened, file, primitive, has_base):
    accessor = file.document["accessors"][primitive["attributes"][f"{KHR}:OPACITY"]]
    indices = {"bufferView": file.view(struct.pack("<2H", 3, 39)), "componentType": 5123}
    accessor["sparse"] = {
        "count": 2,
        "indices": indices,
        "values": {"bufferView": file.view(struct.pack("<2f", 1, 0.5))},
    }
    if not has_base:
        del accessor["bufferView"]
    wanted = SPLATS.opacities * has_base
    wanted[[3, 39]] = 1, 0.5
    np.testing.assert_array_equal(opened("a.gltf", file.text()).opacities, wanted)


def test_the_first_draft_with_underscores_colours_and_log_scales(opened, file, primitive):
    attributes = {name.replace(f"{KHR}:", "_"): index for name, index in primitive["attributes"].items()}
    del attributes["_OPACITY"], attributes["_SH_DEGREE_0_COEF_0"]
    attributes["COLOR_0"] = file.accessor(np.column_stack([SPLATS.sh[:, 0] * SH_DC + 0.5, SPLATS.opacities]))
    attributes["_SCALE"] = file.accessor(np.log(SPLATS.scales))
    primitive |= {"attributes": attributes, "extensions": {KHR: {}}}
    assert_same(opened("a.gltf", file.text()), SPLATS)


@pytest.mark.parametrize("nested", [True, False])
def test_spz_compression(opened, written, file, primitive, nested):
    packed = written("a.spz", OTHERS)
    view = {"bufferView": file.view(packed)}
    primitive["extensions"] = (
        {KHR: {"extensions": {f"{KHR}_compression_spz_2": view}}} if nested else {"KHR_spz_compression": view}
    )
    assert_same(opened("a.gltf", file.text()), opened("a.spz", packed))


@pytest.mark.parametrize("degree", [0, 2])
def test_linear_colour_is_encoded_as_srgb(opened, degree):
    file, linear = GltfFile(), random_splats(degree=degree)
    linear.sh[:], linear.sh[:, 0] = 0, (np.array([0.214041, 0, 1]) - 0.5) / SH_DC
    file.mesh(file.primitive(linear, colorSpace="lin_rec709_display"))
    sh = opened("a.gltf", file.text()).sh
    np.testing.assert_allclose(sh[0, 0] * SH_DC + 0.5, [0.5, 0, 1], atol=1e-4)
    assert np.abs(sh[:, 1:]).max(initial=0) < 1e-4


def test_a_lone_scan_is_read_as_stored_with_the_up_axis_that_its_node_gives(saved, file):
    file.document["nodes"] = [{"mesh": 0, "rotation": [-(0.5**0.5), 0, 0, 0.5**0.5], "translation": [0, 7, 0]}]
    path = saved("a.gltf", file.text())
    assert_same(splatlod.read(path), SPLATS)
    assert (splatlod.read(path).up, read_placed(path).up) == ("+Z", "+Y")
    x, y, z = SPLATS.positions.T
    np.testing.assert_allclose(read_placed(path).positions.T, [x, z + 7, -y], atol=1e-5)


@pytest.fixture
def scene(saved, file):
    triangles = {"attributes": {"POSITION": 0}}
    file.mesh(triangles)
    file.mesh(file.primitive(OTHERS), triangles, file.primitive(SPLATS))
    file.document["nodes"] = [
        {"mesh": 0, "scale": [2, 2, 2], "extras": {"age": 2}},
        {"mesh": 1, "name": "floor"},
        {"name": "yard", "children": [1, 0, 3], "translation": [10, 0, 0]},
        {"mesh": 0, "name": "copy", "matrix": [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0, 0, 5, 0, 1]},
        {"mesh": 2, "name": "shed"},
        {"mesh": 2, "name": "in another scene"},
    ]
    file.document |= {"scene": 1, "scenes": [{"nodes": [5]}, {"nodes": [2, 4]}]}
    return saved("scene.gltf", file.text())


def test_nodes_that_lead_to_splats_are_listed_parents_first(scene):
    nodes = read_nodes(scene)
    wanted = [("yard", None, None), ("statue", 0, 0), ("copy", 0, 0), ("shed", None, 2)]
    assert [(node.name, node.parent, node.mesh) for node in nodes] == wanted
    assert nodes[1].extras == {"kind": "stone", "age": 2}
    assert nodes[2].matrix[:3, 3].tolist() == [0, 5, 0]


def test_one_mesh_can_be_read_alone(scene):
    assert_same(splatlod.read(scene, mesh=2), concatenate([OTHERS, SPLATS]))


def test_several_scans_are_merged_where_their_nodes_put_them(scene):
    doubled = replace(SPLATS, positions=SPLATS.positions * 2 + [10, 0, 0], scales=SPLATS.scales * 2)
    moved = replace(SPLATS, positions=np.add(SPLATS.positions, [10, 5, 0]))
    assert_same(splatlod.read(scene), concatenate([doubled, moved, OTHERS, SPLATS]))


def test_other_formats_have_no_nodes(saved, written):
    assert read_nodes(saved("a.ply", written("a.ply", SPLATS))) == []
    assert read_nodes(saved("meta.json", json.dumps({"asset": {}, "means": {}}).encode())) == []


@pytest.mark.parametrize(
    "uri", ["../secret.bin", "%2E%2E/secret.bin", "..\\secret.bin", "a/../../secret.bin", "{}", "file://{}"]
)
def test_references_stay_inside_the_folder(refusal, saved, file, uri):
    secret = saved("secret.bin", file.binary)
    assert "outside its own folder" in refusal("inner/a.gltf", file.text(uri.format(secret.as_posix())))


def test_a_link_out_of_the_folder_is_not_followed(refusal, saved, file):
    link(saved("inner/a.gltf", b"").with_name("link.bin"), saved("secret.bin", file.binary))
    assert "outside its own folder" in refusal("inner/a.gltf", file.text("link.bin"))


def test_a_loop_of_nodes_is_refused(refusal, file):
    file.document |= {"scenes": [{"nodes": [0]}], "nodes": [{"children": [1]}, {"mesh": 0, "children": [0]}]}
    assert "appears twice" in refusal("a.gltf", file.text())


def test_accessors_without_data_cannot_claim_a_huge_count(refusal, file):
    for accessor in file.document["accessors"]:
        del accessor["bufferView"]
        accessor["count"] = 900_000_000
    assert "holds no data" in refusal("a.gltf", file.text())
