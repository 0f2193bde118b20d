"""Keep the results of slow work for as long as job after job asks for them."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Results by their keys. Those that have not been asked for lately are dropped."""

    def __init__(self, lifetime: int = 4) -> None:
        """`lifetime` is in calls of `age`. By default it outlasts a frame, which takes up to three jobs."""
        self._lifetime = lifetime
        self._entries: dict[object, tuple[int, Any]] = {}  # each after the time that it was last asked for
        self._now = 0

    def get(self, key: object, make: Callable[[], T]) -> T:
        """Return the result of this key, making it if there is none."""
        _, result = self._entries.get(key) or (0, make())
        self._entries[key] = self._now, result
        return result

    def age(self) -> None:
        self._now += 1
        entries = self._entries.copy()  # another thread may add to them
        self._entries = {key: entry for key, entry in entries.items() if entry[0] > self._now - self._lifetime}


class Recent(dict[object, T]):
    """The results that were last used, up to a number."""

    def __init__(self, room: int) -> None:
        self.room = room

    def use(self, key: object, make: Callable[[], T]) -> T:
        """Return the result of this key, making it if there is none."""
        self[key] = result = self.pop(key) if key in self else make()
        for old in list(self)[: -self.room]:
            del self[old]
        return result
