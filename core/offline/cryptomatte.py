"""Make up names that Cryptomatte takes for others. It knows an object by the MurmurHash3 of its name.

No two objects may have one name, but two names may have one hash.
"""

import struct
from itertools import count

_WORD = 2**32
_FIRST, _SECOND, _ADDED = 0xCC9E2D51, 0x1B873593, 0xE6546B64  # the hash's constants


def alias(name: str, start: str) -> str:
    """Return a name that begins with `start`, goes on in letters and digits, and has the same hash as `name`."""
    data = name.encode()
    wanted = _state(data) ^ len(data)  # the hash is a one-to-one function of this
    for attempt in count():
        head = f"{start}{attempt:06}".encode()
        head += b"0" * (-len(head) % 4)
        mixed = _turned((((wanted ^ (len(head) + 4)) - _ADDED) * pow(5, -1, _WORD)) % _WORD, -13) ^ _state(head)
        tail = struct.pack("<I", _turned(mixed * pow(_SECOND, -1, _WORD) % _WORD, -15) * pow(_FIRST, -1, _WORD) % _WORD)
        if tail.isalnum():
            break
    return (head + tail).decode()


def _state(data: bytes) -> int:
    """Return the hash's state after all of the data."""
    state, whole = 0, len(data) // 4 * 4
    for (word,) in struct.iter_unpack("<I", data[:whole]):
        state = (_turned(state ^ _scrambled(word), 13) * 5 + _ADDED) % _WORD
    return state ^ _scrambled(int.from_bytes(data[whole:], "little"))


def _scrambled(word: int) -> int:
    return _turned(word * _FIRST % _WORD, 15) * _SECOND % _WORD


def _turned(word: int, bits: int) -> int:
    """Rotate a word's bits to the left."""
    return (word << bits % 32 | word >> -bits % 32) % _WORD
