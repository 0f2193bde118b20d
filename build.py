"""Try, test or package Splat LOD. Needs only Python 3.11 or later."""

import argparse
import subprocess
import sys
from pathlib import Path

if sys.version_info < (3, 11):  # noqa: UP036
    sys.exit("Splat LOD needs Python 3.11 or later.")

from tools import checks, demo, keep, licences, package, repository, wheels


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    commands.add_parser("demo", help="install the extension in a throwaway profile and render the demo scan")
    test = commands.add_parser("test", help="run the linters and the tests, in real Blender too")
    kind = test.add_mutually_exclusive_group().add_argument
    kind("--quick", action="store_true", help="only the tests that catch most mistakes, or those named, with no zip")
    kind("--ci", action="store_true", help="test in both of Debian's Blenders, or fail")
    kind("--oldest", action="store_true", help="only test the library, with the oldest of what it needs")
    kind("--official", action="store_true", help="only test the add-on, with no window, in Blender's own builds")
    test.add_argument("pytest", nargs="*", help="arguments for pytest, after --")
    zips = commands.add_parser("package", help="make the extension's zip in dist/, and the index of a repository")
    zips.add_argument("--platform", nargs="+", choices=wheels.PLATFORMS, default=[package.this_platform()])
    zips.add_argument("--python", nargs="+", default=[*wheels.PYTHONS], help="Blender's Python (default: %(default)s)")
    commands.add_parser("lock", help="choose the newest wheels for the zips, and write wheels/lock.toml")
    kept = commands.add_parser("keep", help="save this version's .blend, which later versions must open")
    kept.add_argument("blender", type=Path, help="the oldest Blender that the tests use")
    return parser.parse_args()


def main() -> None:
    arguments = parse()
    if arguments.command == "demo":
        demo.demo()
    elif arguments.command == "test" and arguments.oldest:
        checks.check_oldest(arguments.pytest)
    elif arguments.command == "test" and arguments.official:
        checks.check_official(arguments.pytest)
    elif arguments.command == "test" and arguments.quick:
        checks.check_quickly(arguments.pytest)
    elif arguments.command == "test":
        checks.check(arguments.ci, arguments.pytest)
    elif arguments.command == "lock":
        print(wheels.lock())
    elif arguments.command == "keep":
        print(keep.keep(arguments.blender.absolute()))
    else:
        for platform in arguments.platform:
            print(licences.add(package.package(platform, arguments.python)))
        print(repository.write_index(package.DIST))


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        sys.exit(f"Failed with status {error.returncode}: {' '.join(map(str, error.cmd))}")
