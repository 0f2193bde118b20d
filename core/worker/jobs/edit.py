"""The jobs that search a scan's own splats, and whose answers become settings in the .blend."""

from dataclasses import dataclass

from ...edit import looks
from ...edit.fingerprints import check_erasures, fingerprint
from ...edit.ground import levelling
from ...formats.common.errors import short_name
from ...formats.reader import Reader
from ...look import Erasure
from ...splats import Doubles, SplatFileError, Splats
from ..loaded_scans import LoadedScans
from ..protocol import Placed, Report, percent_reporter
from .base import Answer, Job


@dataclass(frozen=True)
class _Search(Job[Answer]):
    """Read what crops and cleaning leave of a scan, without its harmonics, and search that."""

    placed: Placed

    def run(self, scans: LoadedScans, report: Report) -> Answer:
        source, look = self.placed.source, self.placed.look
        report(f"Reading {short_name(source.path)}")
        try:
            check_erasures(look.cleaning, source.path)
            return self.search(looks.without_hidden(source.read(Reader()).limited_to(0), look), report)
        except ValueError as error:
            raise SplatFileError(f"{short_name(source.path)}: {error}.") from error

    def search(self, splats: Splats, report: Report) -> Answer:
        raise NotImplementedError


@dataclass(frozen=True)
class FindFloaters(_Search[tuple[int, Erasure]]):
    """Find the floaters. The answer is how many they are, and the erasure that takes them."""

    gap: float
    group: int

    def search(self, splats: Splats, report: Report) -> tuple[int, Erasure]:
        from ...edit.floaters import find_floaters

        found = find_floaters(splats, self.gap, self.group, percent_reporter("Finding floaters", report))
        return int(found.mask.sum()), Erasure(found.region, fingerprint=fingerprint(self.placed.source.path))


class FindGround(_Search[Doubles]):
    """Find the change of the world matrix that levels the scan."""

    def search(self, splats: Splats, report: Report) -> Doubles:
        report("Finding the ground")
        return levelling(splats, self.placed.matrix)
