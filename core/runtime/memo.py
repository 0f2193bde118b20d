"""Keep the results of slow work for as long as frame after frame asks for them."""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")


class Memo:
    """Results by their keys. One that is not asked for between two calls of `age` is dropped by the second."""

    def __init__(self) -> None:
        self._fresh: dict[object, Any] = {}
        self._stale: dict[object, Any] = {}

    def get(self, key: object, make: Callable[[], T]) -> T:
        """Return the result of this key, making it if there is none."""
        fresh, stale = self._fresh, self._stale  # another thread may replace them
        if key not in fresh:
            fresh[key] = stale[key] if key in stale else make()
        return fresh[key]  # type: ignore[no-any-return]

    def age(self) -> None:
        self._fresh, self._stale = {}, self._fresh
