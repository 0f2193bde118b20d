"""Open a file of any format."""

from collections import defaultdict
from collections.abc import Iterator
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, cast

from ..runtime.file_stamps import Stamps
from ..splats import SplatFileError, Splats
from .common.blocks import Stored, blocks, parallel_imap
from .common.errors import UNKNOWN_JSON, check_some, reading
from .common.files import ScanFile
from .gltf.nodes import Node
from .recognise import recognise
from .registry import GLTF, import_format

if TYPE_CHECKING:
    from .gltf.read import Gltf
    from .sog.streamed import Streamed


class Reader:
    """Opens files of any format. It keeps each glTF open, so that one is parsed once however many meshes are read."""

    def __init__(self) -> None:
        self.stamps: dict[Path, Stamps] = defaultdict(dict)  # for each file, of all that was read for it
        self._scenes: dict[Path, Gltf] = {}

    def read(self, path: Path, mesh: int | None, placed: bool = False) -> Splats:
        """Decode a whole file, or one mesh of a glTF. `placed` bakes a glTF's nodes."""
        splats = self.stored(path, mesh, placed).whole()
        with reading(path):
            check_some(len(splats), splats.dropped)
        return splats

    def stored(self, path: Path, mesh: int | None, placed: bool = False) -> Stored:
        """Open a file as `read` does, for those who take the splats block by block."""
        with reading(path):
            opened = self.open(path, mesh, placed)
            stored = opened if isinstance(opened, Stored) else Stored.of(opened.whole())
            check_some(stored.count, stored.like().dropped)
        return Stored(stored.count, reading(path)(stored.take))

    def open(self, path: Path, mesh: int | None, placed: bool = False) -> "Stored | Streamed":
        """Open a file and decode no more than is needed. Use this, and its result, under `reading`."""
        if path in self._scenes:
            return _of_gltf(self._scenes[path], mesh, placed)
        return self.open_file(ScanFile(path, self.stamps[path]), mesh, placed)

    def open_file(self, file: ScanFile, mesh: int | None, placed: bool = False) -> "Stored | Streamed":
        """Open a file that has been mapped already."""
        if not (found := recognise(file)):
            raise SplatFileError(UNKNOWN_JSON)
        opened = import_format(found.reader).open_file(file)
        if found is not GLTF:
            return cast("Stored | Streamed", opened)
        self._scenes[file.path] = opened
        return _of_gltf(opened, mesh, placed)


def _of_gltf(scene: "Gltf", mesh: int | None, placed: bool) -> Stored:
    return Stored.of(scene.placed() if placed else scene.splats() if mesh is None else scene.mesh(mesh))


def read_parts(path: Path) -> Iterator[Splats]:
    """Yield what `read` gives, holding as little of it at once as the format allows."""
    with reading(path):
        file = ScanFile(path, {})
        opened = Reader().open_file(file, None)
        if not isinstance(opened, Stored):
            yield from opened.parts()
            return
        for block in parallel_imap(opened.take, blocks(opened.count)):
            yield block
            file.drop_pages()


def read_nodes(path: str | PathLike[str]) -> list[Node]:
    """Return the part of a glTF's node tree that leads to splats, without decoding them. Other formats have none."""
    with reading(Path(path)):
        file = ScanFile(Path(path), {})
        return import_format(GLTF.reader).open_file(file).nodes if recognise(file) is GLTF else []
