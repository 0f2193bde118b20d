"""Write a streamed SOG.

Its chunks go in a new folder beside the index, and the index is written last. So the scan that was there stays whole
until the new one is, and no other scan's files are touched.
"""

import os
import re
import shutil
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..formats.common.blocks import parallel_imap
from ..formats.common.files import Json, compact_json
from ..formats.common.losses import Losses
from ..formats.sog.write import encode_files
from ..maths.morton import morton_order
from ..runtime.atomic_files import replacing, retrying, scratch_folder
from ..runtime.progress import Progress, part_of
from ..splats import Splats
from .streamed_levels import Box, make_levels

_CHUNK = 1 << 19  # splats, at most
_OUR_FOLDER = re.compile(rb'"(chunks-[0-9a-f]{8})/0_0/meta\.json"')


class _Chunk(NamedTuple):
    """Neighbouring leaves at one level, which are written as one loose SOG."""

    level: int
    number: int  # among those of its level
    leaves: list[Box]

    @property
    def name(self) -> str:
        return f"{self.level}_{self.number}"

    @property
    def size(self) -> int:
        return sum(len(leaf.rows[self.level]) for leaf in self.leaves)


def write_streamed(splats: Splats, path: Path, fit_levels: bool, losses: Losses, progress: Progress) -> None:
    """Write the index at `path` and its chunks, and then remove the chunks of the scan that it replaced."""
    path.parent.mkdir(exist_ok=True)
    replaced = _OUR_FOLDER.search(path.read_bytes()) if path.is_file() else None
    folder = path.with_name(f"chunks-{os.urandom(4).hex()}")
    share = 0.9 if fit_levels else 1 / 3
    levels, root = make_levels(splats, fit_levels, part_of(progress, 0, share))
    chunks = _assign_chunks(root, len(levels))
    names = [f"{folder.name}/{chunk.name}/meta.json" for chunk in chunks]
    try:
        with replacing(path) as draft, scratch_folder(path.parent) as scratch:
            draft.write_bytes(compact_json(_index(levels, names, _node(root))))
            _write_chunks(scratch / "chunks", levels, chunks, losses, part_of(progress, share, 1))
            retrying((scratch / "chunks").rename, folder)
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    if replaced and not _still_used(path, replaced[1]):
        shutil.rmtree(path.with_name(replaced[1].decode()), ignore_errors=True)


def _still_used(path: Path, folder: bytes) -> bool:
    """Say whether any index beside `path` names this folder, as the user may have kept a copy of the old one."""
    return any(folder in other.read_bytes() for other in path.parent.glob("*.json*") if other.is_file())


def _write_chunks(folder: Path, levels: list[Splats], chunks: list[_Chunk], losses: Losses, progress: Progress) -> None:
    """Encode the chunks side by side, and write each to a folder of its own."""

    def encode(chunk: _Chunk) -> dict[str, bytes]:
        level = levels[chunk.level]
        runs = (leaf.rows[chunk.level] for leaf in chunk.leaves)
        splats = level[np.concatenate([rows[morton_order(level.positions[rows])] for rows in runs])]
        # What the coarser levels lose is no news.
        return encode_files(splats, np.arange(len(splats)), Losses("") if chunk.level else losses)

    done = 0
    for chunk, files in zip(chunks, parallel_imap(encode, chunks), strict=True):
        (folder / chunk.name).mkdir(parents=True)
        for name, data in files.items():
            with replacing(folder / chunk.name / name) as draft:  # which syncs it
                draft.write_bytes(data)
        done += chunk.size
        progress(done / sum(map(len, levels)))


def _assign_chunks(root: Box, levels: int) -> list[_Chunk]:
    """Fill the chunks of each level with neighbouring leaves, and note in each leaf where its splats lie."""
    chunks = []
    for level in range(levels):
        chunks.append(_Chunk(level, 0, []))
        for leaf in root.leaves():
            if count := len(leaf.rows[level]):
                if chunks[-1].size + count > _CHUNK:
                    chunks.append(_Chunk(level, chunks[-1].number + 1, []))
                leaf.lods[str(level)] = {"file": len(chunks) - 1, "offset": chunks[-1].size, "count": count}
                chunks[-1].leaves.append(leaf)
    return chunks


def _node(box: Box) -> Json:
    """Return a box, and all below it, as a node of the index's tree."""
    bound = {"bound": {"min": box.lowest.tolist(), "max": box.highest.tolist()}}
    if box.children:
        return {**bound, "children": [_node(child) for child in box.children]}
    return {**bound, "lods": box.lods, "errors": box.errors}


def _index(levels: list[Splats], names: list[str], tree: Json) -> Json:
    """Return the contents of the lod-meta.json."""
    return {
        "version": 1,
        "asset": {"generator": "Splat LOD"},
        "count": sum(map(len, levels)),
        "counts": list(map(len, levels)),
        "lodLevels": len(levels),
        "lodErrors": True,
        **({"model": "antialiased"} if levels[0].antialiased else {}),
        "filenames": names,
        "tree": tree,
    }
