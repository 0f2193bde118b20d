"""Keep one viewport's occluders up to date.

Those that have changed lately are batched apart, so that the rest cost nothing while they go on changing.
"""

from collections.abc import Set

import bpy

from ...sync.change_log import changes
from ...sync.instances import Objects
from . import batches, capture
from .batches import DepthBatches
from .capture import Occluder
from .face_opacity import Shading

MANY = 5_000  # instances in a scene. Going through them would slow every step of a change


class _Group:
    """Occluders that are batched together, and batched again when any of them changes."""

    def __init__(self) -> None:
        self._occluders: dict[int, Occluder] = {}
        self._batches: tuple[DepthBatches | None, DepthBatches | None] = None, None
        self._outdated = False
        self._selected: Set[int] = set()

    def put(self, uid: int, occluder: Occluder) -> None:
        self._occluders[uid], self._outdated = occluder, True

    def drop(self, uid: int) -> None:
        if self._occluders.pop(uid, None) is not None:
            self._outdated = True

    def absorb(self, other: "_Group") -> None:
        """Move all of another group's occluders into this one."""
        self._occluders |= other._occluders
        other._occluders, self._outdated, other._outdated = {}, True, True

    def depth_batches(self, selected: Set[int]) -> tuple[DepthBatches | None, DepthBatches | None]:
        if self._outdated or selected is not self._selected:
            in_order = sorted(self._occluders.items())
            self._batches = batches.depth_batches((occluder, uid in selected) for uid, occluder in in_order)
            self._outdated, self._selected = False, selected
        return self._batches


class OccluderTracker:
    """The occluder of each shown object, by its `session_uid`."""

    def __init__(self) -> None:
        self.version = object()  # replaced when they hide something else
        self.scans: set[int] = set()  # the objects that show any
        self.unfinished: set[int] = set()  # those that there has been no time to take whole
        self._occluders: dict[int, Occluder] = {}
        self._instancers: set[int] = set()
        self._instances = 0
        self._selected: Set[int] = set()
        self._static, self._dynamic = _Group(), _Group()

    def depth_batches(self) -> tuple[list[DepthBatches], list[DepthBatches]]:
        """Return the batches of the opaque faces, and those of the faces that scans show through."""
        both = zip(self._static.depth_batches(self._selected), self._dynamic.depth_batches(self._selected), strict=True)
        opaque, transparent = ([batch for batch in kind if batch] for kind in both)
        return opaque, transparent

    def keep(self, uids: Set[int], selected: Set[int]) -> None:
        """Forget all objects but these, and note which are selected."""
        for uid in self._occluders.keys() - uids:
            self._put(uid, Occluder())
            del self._occluders[uid]
        if selected != self._selected:  # the user has turned to something else
            self._selected = selected
            self._static.absorb(self._dynamic)

    def stale(self, updated: Set[int], *, interactive: bool) -> Set[int]:
        """Return the objects that `update` must be given, now that these have changed."""
        instancers = {uid for uid in self._instancers if not self._occluders[uid].sources.isdisjoint(updated)}
        return updated | instancers | (set() if interactive else self.unfinished)

    def update(
        self,
        objects: Objects,
        updated: Set[int],
        depsgraph: bpy.types.Depsgraph,
        shading: Shading | None,
        *,
        interactive: bool,
    ) -> None:
        """Move the occluders that have only moved, and capture the others again."""
        wanted = {}
        for uid, root in objects.items():
            old = self._occluders.get(uid, Occluder())
            only_moved = old.revision >= changes.altered_at(uid) and old.sources.isdisjoint(updated)
            if only_moved and (old.is_whole or interactive) and (moved := old.moved(root.matrix_world)):
                self._put(uid, moved)
            elif interactive and not old.has_scans and self._is_slow_to_capture(old):
                self._put(uid, Occluder(sources=old.sources, instances=old.instances, heavy=old.heavy, is_whole=False))
            else:
                wanted[uid] = root
        for uid, occluder in capture.capture_objects(wanted, depsgraph, shading, interactive=interactive).items():
            self._put(uid, occluder)

    def _is_slow_to_capture(self, old: Occluder) -> bool:
        """Say whether an object should wait until the scene is at rest.

        Its mesh is not looked at, since that would make the processor repeat the graphics card's subdivision.
        """
        is_reshaped = any(changes.reshaped_at(uid) > old.revision for uid in old.heavy)
        return is_reshaped or (bool(old.sources) and self._instances > MANY)

    def _put(self, uid: int, occluder: Occluder) -> None:
        is_new, old = uid not in self._occluders, self._occluders.get(uid, Occluder())
        self._occluders[uid] = occluder
        self._instances += occluder.instances - old.instances
        _include(self.scans, uid, occluder.has_scans)
        _include(self.unfinished, uid, not occluder.is_whole)
        _include(self._instancers, uid, bool(occluder.sources))
        if occluder.parts != old.parts:
            self.version = object()
            self._static.drop(uid)
            self._dynamic.drop(uid)
            if occluder.parts:
                (self._static if is_new else self._dynamic).put(uid, occluder)


def _include(uids: set[int], uid: int, belongs: bool) -> None:
    if belongs:
        uids.add(uid)
    else:
        uids.discard(uid)
