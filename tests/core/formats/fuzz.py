"""Damage our own samples at random. As a script, it does so for minutes, and loads and draws whatever can be read.

NUMBA_BOUNDSCHECK=1 python -m tests.core.formats.fuzz SECONDS [READER ...]
"""

import copy
import gzip
import io
import json
import random
import re
import sys
import tempfile
import time
import traceback
import warnings
import zipfile
from collections import Counter
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np
import splatlod
from splatlod.coordinates import Georeference
from splatlod.framing import frame_scan
from splatlod.lod.cache import Cache

from tests.core.formats.samples import GltfFile, ksplat_file, ply_columns, ply_file, random_splats

SPLATS = random_splats()
SURVEY = replace(SPLATS, up="+Z", origin=(5e5, 5e6, 300.0), georeference=Georeference((1.5, 2.0, 3.0), "EPSG:32632"))
MOST_MEMORY = 2 << 30  # bytes
ODD_WORDS = [bytes(4), b"\xff" * 4, b"\xff\xff\xff\x7f", b"\x00\x00\x80\x7f", b"\x00\x00\x00\x10", b"9999", b"-1 \n"]
ODD_VALUES = [None, True, -1, 0, 1, 3, 2**31, 10**400, 0.5, 1e300, float("nan"), "", "x\0", [], [1e300] * 3, {}, [[]]]
ODD_NUMBERS = [b"0", b"-1", b"1e999", b"1e38", b"4294967296", b"9" * 5000, b"nan", b"", b"1" * 12]


def scene():
    file = GltfFile()
    file.mesh(file.primitive(SPLATS, colorSpace="lin_rec709_display"))
    indices = {"bufferView": file.view(bytes(4)), "componentType": 5125}
    file.document["accessors"][0]["sparse"] = {"count": 1, "indices": indices, "values": {"bufferView": 0}}
    node = {"mesh": 0, "rotation": [0, 0, 0, 1], "scale": [1, 2, 3], "translation": [0, 0, 0], "children": [1]}
    file.document |= {"scene": 0, "scenes": [{"nodes": [0]}], "nodes": [node, {"mesh": 0, "matrix": [1] * 16}]}
    return file.text()


def mutated(data, seed):
    chance, result = random.Random(seed), bytearray(data)
    filled = np.flatnonzero(np.frombuffer(data, np.uint8))  # not the padding, of which .ksplat has much
    for _ in range(chance.randint(1, 3)):
        at = chance.choice(chance.choice([filled, filled[:40], filled[-80:]]))
        change = chance.choice([chance.randbytes(1), chance.choice(ODD_WORDS)])
        result[at : at + chance.choice([len(change)] * 4 + [0, 9])] = change
    return bytes(result)


def slots(value):
    """Every (container, key) in a JSON value, but for the middle of long lists."""
    keys = list(value) if isinstance(value, dict) else range(min(len(value), 4)) if isinstance(value, list) else []
    return [slot for key in keys for slot in [(value, key), *slots(value[key])]]


def with_an_odd_value(document, seed):
    chance, result = random.Random(seed), copy.deepcopy(document)
    container, key = chance.choice(slots(result))
    if chance.random() < 0.15:
        del container[key]
    else:
        container[key] = chance.choice(ODD_VALUES)
    return json.dumps(result).encode()


def samples(reader, folder):
    """Yield the name of each sound sample of a reader, and its files by their names."""

    def written(name, splats=SPLATS, **options):
        with tempfile.TemporaryDirectory(dir=folder) as place:
            splatlod.write(splats, Path(place, name), **options)
            files = (path for path in Path(place).rglob("*") if path.is_file())
            return name, {path.relative_to(place).as_posix(): path.read_bytes() for path in files}

    if reader == "ksplat":
        yield from (("a.ksplat", {"a.ksplat": ksplat_file([SPLATS, SPLATS], level)}) for level in range(3))
        return
    for splats in (SPLATS, SURVEY, random_splats(300, 3), random_splats(1, 0)):
        yield written(reader if "json" in reader else f"a.{reader}", splats)
    if reader == "ply":
        for encoding in ("ascii", "binary_big_endian"):
            yield "a.ply", {"a.ply": ply_file(ply_columns(SPLATS), encoding, before=["comment Vertical axis: 0 1 0"])}
    elif reader == "spz":
        yield written("a.spz", spz_version=4)
    elif reader == "glb":
        yield "a.gltf", {"a.gltf": scene()}


def damaged(data, seed):
    """Return a file's bytes with some change: to them, or within the container or the document that they are."""
    chance, inner = random.Random(seed), seed * 7 + 1
    if chance.random() < 0.25:
        return mutated(data, inner)
    if data.startswith(b"\x1f\x8b"):
        return gzip.compress(mutated(gzip.decompress(data), inner))
    if data.startswith(b"{"):
        return with_an_odd_value(json.loads(data), inner)
    if data.startswith(b"glTF"):
        end = 20 + int.from_bytes(data[12:16], "little")
        text = with_an_odd_value(json.loads(data[20:end]), inner)
        lengths = np.uint32([20 + len(text) + len(data) - end, len(text)]).tobytes()
        return data[:8] + lengths + b"JSON" + text + data[end:]
    if data.startswith(b"PK"):
        with zipfile.ZipFile(io.BytesIO(data)) as old, zipfile.ZipFile(whole := io.BytesIO(), "w") as new:
            for name, content in with_one_damaged({name: old.read(name) for name in old.namelist()}, inner).items():
                new.writestr(name, content)
        return whole.getvalue()
    if data.startswith(b"ply") and chance.random() < 0.4:
        number = chance.choice(list(re.finditer(rb"[0-9.]+", data[:3000])))
        return data[: number.start()] + chance.choice(ODD_NUMBERS) + data[number.end() :]
    at = chance.randrange(len(data))
    return data[:at] + (change := chance.randbytes(chance.choice([1, 4, 64]))) + data[at + len(change) :]


def with_one_damaged(files, seed):
    name = random.Random(seed).choices(list(files), [10 if name.endswith("json") else 1 for name in files])[0]
    return files | {name: damaged(files[name], seed + 1)}


def use(path):
    """Do with a file what users do."""
    splatlod.read(path)
    scan = splatlod.load(path, cache=Cache(limit=0))
    splatlod.render(scan, frame_scan(scan, (48, 32)), splatlod.Options(depth=True, threads=1))
    splatlod.raycast(scan, scan.origin, (1, 0, 2))


def fuzz(reader, seconds, folder):
    """Return how often each outcome came, in so many seconds of processor time. Each new fault is printed."""
    sound, outcomes = list(samples(reader, folder)), Counter()
    for seed in count(-len(sound)):
        name, files = sound[seed % len(sound)]
        for part, data in (files if seed < 0 else with_one_damaged(files, seed)).items():
            (folder / part).parent.mkdir(parents=True, exist_ok=True)
            (folder / part).unlink(missing_ok=True)  # an earlier scan may still map it
            (folder / part).write_bytes(data)
        try:
            use(folder / name)
            outcome = "read"
        except splatlod.SplatFileError:
            outcome = "refused"
        except Exception as error:  # noqa: BLE001
            last = traceback.extract_tb(error.__traceback__)[-1]
            if (outcome := f"{type(error).__name__} at {last.filename}:{last.lineno}") not in outcomes:
                print(reader, "seed", seed, traceback.format_exc(-3), flush=True)
        outcomes[outcome] += 1
        if seed < 0:
            end = time.process_time() + seconds  # which leaves out compiling
        elif time.process_time() > end:
            return outcomes


if __name__ == "__main__":
    import resource

    resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))
    warnings.simplefilter("error", RuntimeWarning)
    faults = set()
    for name in sys.argv[2:] or ("ply", "compressed.ply", "splat", "ksplat", "spz", "sog", "lod-meta.json", "glb"):
        with tempfile.TemporaryDirectory() as scratch:
            print(name, dict(found := fuzz(name, float(sys.argv[1]), Path(scratch))), flush=True)
        faults |= found.keys() - {"read", "refused"}
    sys.exit(bool(faults))
