"""The bodies of one viewport. Those that have changed lately are kept apart, so the rest cost nothing as they go on."""

from collections.abc import Set

import bpy

from .. import describe
from . import bodies, changes, crowd
from .bodies import Body
from .cover import Shading
from .crowd import Crowd

MANY = 5_000  # instances in a scene. Going through them would slow every step of a change


class Occluders:
    def __init__(self) -> None:
        self.shapes = object()  # replaced when they hide something else
        self.scans: set[int] = set()  # like the rest, `session_uid`s: of those that have any
        self.unfinished: set[int] = set()  # of those that there has been no time to take whole
        self._bodies: dict[int, Body] = {}
        self._instancers: set[int] = set()
        self._selected: Set[int] = set()
        self._restless: set[int] = set()
        self._instances = 0
        self._crowds: dict[bool, tuple[Crowd | None, Crowd | None]] = {}  # by whether they are restless
        self._outdated = {False, True}

    def crowds(self) -> tuple[list[Crowd], list[Crowd]]:
        """What hides scans, and what they show through."""
        while self._outdated:
            restless = self._outdated.pop()
            uids = self._restless if restless else self._bodies.keys() - self._restless
            self._crowds[restless] = crowd.crowds((self._bodies[uid], uid in self._selected) for uid in sorted(uids))
        hiding, yielding = ([one for one in kind if one] for kind in zip(*self._crowds.values(), strict=True))
        return hiding, yielding

    def keep(self, uids: Set[int], selected: Set[int]) -> None:
        """Forgets all others."""
        for uid in self._bodies.keys() - uids:
            self._put(uid, Body())
            del self._bodies[uid]
        if selected != self._selected or not self._restless <= uids:
            self._selected, self._restless, self._outdated = selected, set(), {False, True}

    def stale(self, updated: Set[int], *, hurried: bool) -> Set[int]:
        """Those that `update` must be given."""
        instancers = {uid for uid in self._instancers if not self._bodies[uid].sources.isdisjoint(updated)}
        return updated | instancers | (set() if hurried else self.unfinished)

    def update(
        self,
        holders: describe.Holders,
        updated: Set[int],
        depsgraph: bpy.types.Depsgraph,
        shading: Shading | None,
        *,
        hurried: bool,
    ) -> None:
        wanted = {}
        for uid, holder in holders.items():
            old = self._bodies.get(uid, Body())
            only_moved = old.revision >= changes.altered_at(uid) and old.sources.isdisjoint(updated)
            if only_moved and (old.is_whole or hurried) and (moved := old.moved(holder.matrix_world)):
                self._put(uid, moved)
            elif hurried and old.sources and not old.has_scans and self._instances > MANY:
                self._put(uid, Body(sources=old.sources, instances=old.instances, is_whole=False))
            else:
                wanted[uid] = holder
        for uid, body in bodies.take(wanted, depsgraph, shading, hurried=hurried).items():
            self._put(uid, body)

    def _put(self, uid: int, body: Body) -> None:
        old, self._bodies[uid] = self._bodies.get(uid), body
        self._instances += body.instances - (old.instances if old else 0)
        sorts = (self.scans, body.has_scans), (self.unfinished, not body.is_whole), (self._instancers, body.sources)
        for uids, belongs in sorts:
            (uids.add if belongs else uids.discard)(uid)
        if body.parts != (old.parts if old else ()):
            self.shapes = object()
            self._outdated |= {uid in self._restless, old is not None}
            if old:
                self._restless.add(uid)
