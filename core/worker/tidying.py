"""One-off searches through a scan's own splats, whose answers become settings in the .blend."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeVar

from ..edit import looks
from ..edit.cleaning import Erasure, fingerprint
from ..edit.ground import levelling
from ..edit.harmonics import Doubles
from ..edit.surface import Surface, surface
from ..edit.transform import transform
from ..formats.errors import short_name
from ..splats import SplatFileError, Splats
from .jobs import Job, Placed, Source, in_per_cent

if TYPE_CHECKING:
    from .library import Library

Answer = TypeVar("Answer")


@dataclass(frozen=True)
class _Search(Job[Answer]):
    placed: Placed

    def run(self, library: "Library") -> Answer:
        source, look = self.placed.source, self.placed.look
        library.report(f"Reading {short_name(source.path)}")
        try:
            look.cleaning.check(source.path)
            return self.search(looks.cut(source.read(library.reader()).limited_to(0), look), library)
        except ValueError as error:
            raise SplatFileError(f"{short_name(source.path)}: {error}.") from error

    def search(self, splats: Splats, library: "Library") -> Answer:
        raise NotImplementedError


@dataclass(frozen=True)
class FindFloaters(_Search[tuple[int, Erasure]]):
    """How many they are, and the erasure that takes them."""

    gap: float
    group: int

    def search(self, splats: Splats, library: "Library") -> tuple[int, Erasure]:
        from ..edit.floaters import find_floaters

        found = find_floaters(splats, self.gap, self.group, in_per_cent("Finding floaters", library.report))
        return int(found.mask.sum()), Erasure(found.region, fingerprint=fingerprint(self.placed.source.path))


@dataclass(frozen=True)
class FindGround(_Search[Doubles]):
    """The change of the world matrix that levels the scan."""

    def search(self, splats: Splats, library: "Library") -> Doubles:
        library.report("Finding the ground")
        return levelling(splats, self.placed.matrix)


@dataclass(frozen=True)
class FindSurface(_Search[Surface]):
    """In the world."""

    resolution: int

    def search(self, splats: Splats, library: "Library") -> Surface:
        library.report("Finding the surfaces")
        return surface(transform(splats, self.placed.matrix), self.resolution)


@dataclass(frozen=True)
class ReadAhead(Job[None]):
    """Begin to load the files that a sequence will soon show, and free those that it has left behind."""

    wanted: tuple[Source, ...]
    passed: tuple[Source, ...]

    def run(self, library: "Library") -> None:
        library.forget(self.passed)
        library.prefetch(source for source in self.wanted if source.path.exists())
