"""What all the commands' options share: examples, and one spelling for points and axes."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from ..checks import up_direction
from ..coordinates import Point
from ..splats import Axis

TWO_POINTS = "X0,Y0,Z0", "X1,Y1,Z1"
_NUMBER = r"[-+]?(?:\d+\.?\d*(?:e[-+]?\d+)?|\.\d+(?:e[-+]?\d+)?|inf|nan)"
_DIRECTIONS: dict[Axis, Any] = {name: tuple(up_direction(name).tolist()) for name in get_args(Axis)}
AXES = {along: name for name, along in _DIRECTIONS.items()}


def add_command(commands: Any, name: str, does: str, *examples: str) -> argparse.ArgumentParser:
    """Add a command, whose help ends with examples of its arguments."""
    epilog = "\n  ".join(["examples:", *(f"splatlod {name} {example}" for example in examples)])
    parser: argparse.ArgumentParser = commands.add_parser(
        name,
        help=does,
        description=f"{does[0].upper()}{does[1:]}.",
        epilog=epilog,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    return parser


def respelled(arguments: Sequence[str]) -> list[str]:
    """Join three numbers in a row as X,Y,Z, and keep argparse from taking -1,2,3 or -Y for an option."""
    words: list[str] = []
    for word in arguments:
        words.append(word)
        if len(words) > 3 and all(re.fullmatch(_NUMBER, last, re.IGNORECASE) for last in words[-3:]):
            words[-3:] = [",".join(words[-3:])]
    is_value = re.compile(f"-[xyz]|(?=-){_NUMBER}(,{_NUMBER})+", re.IGNORECASE).fullmatch
    return [f" {word}" if is_value(word) else word for word in words]


def point(text: str) -> Point:
    """Parse X,Y,Z."""
    try:
        x, y, z = map(float, text.split(","))
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text.strip()} is not three numbers, as in 0,-1.5,2") from None
    return x, y, z


def direction(text: str) -> Point:
    """Parse an axis, or X,Y,Z."""
    return point(text) if "," in text else _DIRECTIONS[axis(text)]


def axis(text: str) -> Axis:
    """Parse an axis such as +Z, z or 0,0,1."""
    for name, along in _DIRECTIONS.items():
        if along == point(text) if "," in text else name == text.strip().upper().rjust(2, "+"):
            return name
    raise argparse.ArgumentTypeError(f"{text.strip()} is not one of the axes {', '.join(_DIRECTIONS)}")


def numbers(*names: str, repeated: bool = False) -> dict[str, Any]:
    """Return the settings of an option that takes points and numbers, such as X,Y,Z and R, and gives one flat list."""

    class Flatten(argparse.Action):
        def __call__(self, parser: Any, namespace: argparse.Namespace, values: Any, option: Any = None) -> None:
            try:
                parts = [
                    point(text) if "," in name else [float(text)] for name, text in zip(names, values, strict=True)
                ]
            except (ValueError, argparse.ArgumentTypeError):
                raise argparse.ArgumentError(self, f"expected {' '.join(names)}") from None
            flat = [number for part in parts for number in part]
            setattr(namespace, self.dest, [*getattr(namespace, self.dest), flat] if repeated else flat)

    return {"nargs": len(names), "metavar": names, "action": Flatten, "default": [] if repeated else None}


def check_not_source(target: Path, source: Path) -> None:
    """Refuse to write over the file that is read."""
    if target.exists() and target.samefile(source):
        raise ValueError(f"{target} is the source itself. Give the result another name")
