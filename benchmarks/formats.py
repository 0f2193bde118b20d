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

import numpy as np
import splatlod
from splatlod.edit.transform import rotation_matrices, transform
from splatlod.splats import Splats, concatenate

PEERS = Path(__file__).resolve().parents[1] / ".build" / "format-benchmark"
SPLAT_TRANSFORM = PEERS / "node_modules" / "@playcanvas" / "splat-transform" / "bin" / "cli.mjs"
CONVERSIONS = [("ply", other) for other in ("spz", "compressed.ply", "splat", "glb", "sog")]
CONVERSIONS += [(other, "ply") for _, other in CONVERSIONS]

Job = Callable[[], object]


def install_peers() -> None:
    if not (PEERS / "gsply").exists():  # what it needs to be fastest is what splatlod needs too
        run(sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", PEERS, "gsply==0.4.6")
    if not SPLAT_TRANSFORM.exists():
        npm = shutil.which("npm") or "npm"
        run(npm, "install", "--ignore-scripts", "--prefix", PEERS, "@playcanvas/splat-transform@3.13.1")
    sys.path.append(str(PEERS))


def run(*command: str | Path, limit: float | None = None) -> None:
    result = subprocess.run(command, capture_output=True, timeout=limit)
    if result.returncode:
        raise SystemExit(result.stderr.decode(errors="replace"))


def tiled(scan: Splats, count: int) -> Splats:
    """Copies side by side, each turned its own way so that no numbers repeat."""
    random, copies = np.random.default_rng(0), [scan]
    for index in range(1, -(-count // len(scan))):
        turn, matrix = random.normal(size=(1, 4)), np.eye(4)
        matrix[:3, :3] = rotation_matrices(turn / np.linalg.norm(turn))[0]
        matrix[0, 3] = 4 * index * scan.positions.std()
        copies.append(transform(scan, matrix))
    return concatenate(copies)[:count]


def seconds(job: Job) -> float:
    start = time.perf_counter()
    with contextlib.suppress(subprocess.TimeoutExpired):
        job()
    return time.perf_counter() - start


def race(label: str, ours: Job, peer: str, theirs: Job, limit: float = np.inf) -> None:
    """Print the best of up to 7 alternating runs, or of as many as start within 6 seconds."""
    times: list[tuple[float, float]] = []
    while len(times) < 7 and np.sum(times) < 6:
        times.append((seconds(ours), seconds(theirs)))
    own, other = np.min(times, axis=0)
    over = "over " if other >= limit else ""
    print(f"| {label} | {own:.3f} | {peer} | {over}{other:.3f} | {over}{other / own:.2f} |", flush=True)


def race_libraries(splats: Splats, folder: Path) -> None:
    gsply = importlib.import_module("gsply")
    ply, ours, theirs = folder / "in.ply", folder / "ours.spz", folder / "theirs.spz"
    race("read PLY", partial(splatlod.read, ply), "np.fromfile", partial(np.fromfile, ply, np.uint8))
    their_splats = gsply.plyread(ply)
    for version in 3, 4:
        our_write = partial(splatlod.write, splats, ours, spz_version=version)
        race(
            f"write SPZ {version}", our_write, "gsply", partial(gsply.write_spz, theirs, their_splats, version=version)
        )
        gsply.read_spz(theirs)  # compiles its kernel
        race(f"read SPZ {version}", partial(splatlod.read, theirs), "gsply", partial(gsply.read_spz, theirs))
        print(f"| SPZ {version}, MB | {ours.stat().st_size / 1e6:.1f} | gsply | {theirs.stat().st_size / 1e6:.1f} | |")


def race_commands(folder: Path, limit: float) -> None:
    """Whole processes. Our results from PLY are the inputs of the conversions back to it."""
    convert = sys.executable, "-c", "import sys, splatlod.cli; sys.exit(splatlod.cli.main())", "convert"
    peer = "node", SPLAT_TRANSFORM, "--quiet", "--overwrite", "--gpu", "cpu"
    for source, target in CONVERSIONS:
        given, result = folder / f"in.{source}", folder / ("ours.ply" if target == "ply" else f"in.{target}")
        alike = {"spz": ["--spz-version", "3"], "sog": ["--sog-version", "2"]}.get(target, [])
        theirs = partial(run, *peer, *alike, given, folder / f"theirs.{target}", limit=limit)
        race(f"{source} to {target}", partial(run, *convert, given, result), "splat-transform", theirs, limit)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("scan", type=Path, help="a real scan, which is cut or tiled to each count")
    parser.add_argument("--counts", type=int, nargs="+", default=[500_000, 5_000_000])
    parser.add_argument("--limit", type=float, default=40, help="seconds at which splat-transform is stopped")
    parser.add_argument("--libraries-only", action="store_true", help="leave out the conversions")
    args = parser.parse_args()
    install_peers()
    compileall.compile_dir(Path(splatlod.__file__).parent, quiet=1)  # as pip does on installing
    for count in args.counts:
        splats = tiled(splatlod.read(args.scan), count)
        print(f"\n| {count:,} splats, degree {splats.degree} | Ours, s | Peer | Theirs, s | Times as fast |")
        print("|---|---|---|---|---|")
        with tempfile.TemporaryDirectory() as folder:
            splatlod.write(splats, Path(folder, "in.ply"))
            race_libraries(splats, Path(folder))
            if not args.libraries_only:
                race_commands(Path(folder), args.limit)


if __name__ == "__main__":
    main()
