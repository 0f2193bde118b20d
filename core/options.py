"""How a frame is drawn."""

import warnings
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from .checks import check_flag

BLUR_SAMPLES = 64  # by default, the most samples that a shot's blur may take
Rule = Literal["classic", "antialiased", "threejs"]
_NUMBERS = {"pixels": Real, "by_distance": Real, "reduction": Real, "budget": Real | None, "threads": Integral | None}


@dataclass(frozen=True)
class Options:
    """The settings of one call of `render`."""

    rule: Rule | None = None  # None draws each scan as it was trained
    exact: bool = False  # every splat, whatever `pixels` and `budget` say
    pixels: float = 2.5  # a merged splat stands in for parts that reach no further on screen; 0 draws every splat
    budget: int | None = None  # at most this many splats are chosen
    by_distance: float = 0.0  # at 0, detail goes where it removes most error; at 1, by distance alone
    show_levels: bool = False  # colour the splats by their level of detail
    wait: bool = True  # for the parts of a streamed scan that the frame needs; or else see `Frame.pending`
    reduction: float = 1.0  # the frame stands for one this many times as wide, and looks like it scaled down
    depth: bool = False  # fill Frame.depth
    layers: bool = False  # fill Frame.layers
    threads: int | None = None  # None uses every core
    half_precision: bool | None = None  # blend so, where the processor can. None does unless `exact`
    median_depth: bool = False  # fill Frame.median_depth
    normals: bool = False  # fill Frame.normals
    masks: bool = False  # fill Frame.placements

    def __post_init__(self) -> None:
        if self.rule not in (None, *get_args(Rule)):
            raise ValueError(f"rule must be one of {', '.join(get_args(Rule))}, not {self.rule!r}")
        for name in ("exact", "show_levels", "wait", "depth", "layers", "median_depth", "normals", "masks"):
            check_flag(getattr(self, name), name)
        if self.half_precision is not None:
            check_flag(self.half_precision, "half_precision")
        for name, kind in _NUMBERS.items():
            if not isinstance(value := getattr(self, name), kind):
                raise ValueError(f"{name} must be a {'whole ' * (name == 'threads')}number, not {value!r}")
        if not 0 <= self.by_distance <= 1:
            raise ValueError(f"by_distance must lie between 0 and 1, not {self.by_distance!r}")
        if self.budget is not None and self.budget <= 0:
            warnings.warn(f"a budget of {self.budget} is a mistake, so none is used", RuntimeWarning, stacklevel=3)
            object.__setattr__(self, "budget", None)
        for name, least in (("pixels", 0), ("budget", 1), ("reduction", 1), ("threads", 1)):
            value = getattr(self, name)
            if value is not None and not least <= value < float("inf"):
                raise ValueError(f"{name} must be a number from {least} up, not {value!r}")

    @property
    def wants_surfaces(self) -> bool:
        return self.median_depth or self.normals or self.masks
