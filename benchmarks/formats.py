"""Time reading, writing and converting beside np.fromfile, gsply and splat-transform.

    python benchmarks/formats.py SCAN

The peers are installed under .build/ on first use, by pip and npm. Run it on an idle machine.
"""

import argparse
import compileall
import contextlib
import importlib
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import ModuleType

import numpy as np
import splatlod
from splatlod.maths.quaternions import rotation_matrices
from splatlod.maths.transforms import transform
from splatlod.splats import Splats, concatenate

PEERS = Path(__file__).resolve().parents[1] / ".build" / "format-benchmark"
SPLAT_TRANSFORM = PEERS / "node_modules" / "@playcanvas" / "splat-transform" / "bin" / "cli.mjs"
CONVERSIONS = [("ply", other) for other in ("spz", "compressed.ply", "splat", "glb", "sog")]
CONVERSIONS += [(other, "ply") for _, other in CONVERSIONS]

COMMAND = "import sys, splatlod.cli; sys.exit(splatlod.cli.main())"
UNSYNCED = "import os; os.fsync = os.posix_fadvise = lambda *_: None; "  # the peers do not wait for the disk

Job = Callable[[], object]


def python_peer(name: str, version: str) -> ModuleType:
    """Import a package, installing it under .build/ on first use."""
    if not (PEERS / name).exists():  # what it needs to be fastest is what splatlod needs too
        run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", PEERS, f"{name}=={version}")
    sys.path.append(str(PEERS))
    return importlib.import_module(name)


def splat_transform() -> list[str | Path]:
    """Return the command that runs splat-transform on the CPU, installing it on first use."""
    if not SPLAT_TRANSFORM.exists():
        npm = shutil.which("npm") or "npm"
        run(npm, "install", "--ignore-scripts", "--prefix", PEERS, "@playcanvas/splat-transform@3.13.1")
    return ["node", SPLAT_TRANSFORM, "--quiet", "--gpu", "cpu"]


def run(*command: str | Path, limit: float | None = None) -> None:
    result = subprocess.run(command, capture_output=True, timeout=limit)
    if result.returncode:
        raise SystemExit(result.stderr.decode(errors="replace"))


def tiled(scan: Splats, count: int) -> Splats:
    """Return copies of a scan side by side, each turned its own way so that no numbers repeat."""
    random, copies = np.random.default_rng(0), [scan]
    for index in range(1, -(-count // len(scan))):
        turn, matrix = random.normal(size=(1, 4)), np.eye(4)
        matrix[:3, :3] = rotation_matrices(turn / np.linalg.norm(turn))[0]
        matrix[0, 3] = 4 * index * scan.positions.std()
        copies.append(transform(scan, matrix))
    return concatenate(copies)[:count]


def seconds(job: Job, result: Path | None) -> float:
    """Time a job. An earlier result is removed first, so that no job pays for freeing it or for its unwritten pages."""
    if result:
        result.unlink(missing_ok=True)
    start = time.perf_counter()
    with contextlib.suppress(subprocess.TimeoutExpired):
        job()
    return time.perf_counter() - start


def race(*jobs: Job, result: Path | None = None) -> list[float]:
    """Return each job's best time of up to 7 runs in turn, or of as many as start within 8 seconds."""
    times: list[list[float]] = []
    while len(times) < 7 and np.sum(times) < 8:
        times.append([seconds(job, result) for job in jobs])
    return list(np.min(times, axis=0))


def heading(*columns: str) -> None:
    """Print the head of a Markdown table."""
    print(f"\n| {' | '.join(columns)} |\n{'|---' * len(columns)}|")


def race_libraries(splats: Splats, folder: Path) -> None:
    """Time reading and writing in this process, beside np.fromfile and gsply."""

    def report(label: str, peer: str, ours: Job, theirs: Job, result: Path | None = None) -> None:
        our_time, their_time = race(ours, theirs, result=result)
        print(f"| {label} | {our_time:.3f} | {peer} | {their_time:.3f} | {their_time / our_time:.2f} |", flush=True)

    heading(f"{len(splats):,} splats", "Ours, s", "Peer", "Theirs, s", "Times as fast")
    gsply, ply, spz = python_peer("gsply", "0.4.6"), folder / "in.ply", folder / "race.spz"
    report("read PLY", "np.fromfile", partial(splatlod.read, ply), partial(np.fromfile, ply, np.uint8))
    their_splats = gsply.plyread(ply)
    for version in 3, 4:
        our_write = partial(splatlod.write, splats, spz, spz_version=version)
        their_write = partial(gsply.write_spz, spz, their_splats, version=version)
        report(f"write SPZ {version}", "gsply", our_write, their_write, spz)
        gsply.read_spz(spz)  # compiles its kernel. Both read its file, which was written last
        report(f"read SPZ {version}", "gsply", partial(splatlod.read, spz), partial(gsply.read_spz, spz))
        their_size = spz.stat().st_size
        our_write()
        print(f"| SPZ {version}, MB | {spz.stat().st_size / 1e6:.1f} | gsply | {their_size / 1e6:.1f} | |")


def race_commands(count: int, folder: Path, limit: float) -> None:
    """Time conversions as whole processes. Our results from PLY are the inputs of the conversions back to it."""
    heading(f"{count:,} splats", "Ours, s", "Unsynced, s", "splat-transform, s", "Times as fast", "Unsynced")
    for source, target in CONVERSIONS:
        given, result = folder / f"in.{source}", folder / f"out.{target}"
        alike = {"spz": ["--spz-version", "3"], "sog": ["--sog-version", "2"]}.get(target, [])
        theirs = partial(run, *splat_transform(), *alike, given, result, limit=limit)
        ours = (partial(run, sys.executable, "-c", way + COMMAND, "convert", given, result) for way in (UNSYNCED, ""))
        their_time, unsynced, our_time = race(theirs, *ours, result=result)
        result.replace(folder / f"in.{target}")
        over = "over " if their_time >= limit else ""
        ratios = f"{over}{their_time / our_time:.2f} | {over}{their_time / unsynced:.2f}"
        print(
            f"| {source} to {target} | {our_time:.3f} | {unsynced:.3f} | {over}{their_time:.3f} | {ratios} |",
            flush=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scan", type=Path, help="a real scan, which is cut or tiled to each count")
    parser.add_argument("--counts", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--limit", type=float, default=7, help="splat-transform's seconds for a million splats")
    args = parser.parse_args()
    compileall.compile_dir(Path(splatlod.__file__).parent, quiet=1)  # as pip does on installing
    for count in args.counts:
        splats = tiled(splatlod.read(args.scan), count)
        with tempfile.TemporaryDirectory() as folder:
            splatlod.write(splats, Path(folder, "in.ply"))
            race_libraries(splats, Path(folder))
            race_commands(count, Path(folder), args.limit * max(count / 1e6, 1))


if __name__ == "__main__":
    main()
