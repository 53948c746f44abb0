"""Whether the quotes in separated text are all as a program writes them. Each byte is one bit of a mask."""

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.uint64]
_BYTES_AT_ONCE = 2**19  # so that their comparison stays in the processor's cache
_ONE, _LAST = np.uint64(1), np.uint64(63)


def has_plain_quotes(content: bytes, separator: str) -> bool:
    """Each pair encloses a whole cell within one line, and a quote inside it is written twice."""
    if b'"' not in content:
        return True
    letters = np.frombuffer(content, np.uint8)
    quotes, separators = _mask(letters, '"'), _mask(letters, separator)
    breaks = _mask(letters, "\n") | _mask(letters, "\r") if b"\r" in content else _mask(letters, "\n")
    breaks[-1] |= ~np.uint64(0) << np.uint64(len(letters) % 64)  # past the end, and so also before the start
    inside, edges = _after_an_odd_number(quotes), quotes | separators | breaks
    after_edge = edges << _ONE | np.roll(edges, 1) >> _LAST
    before_edge = edges >> _ONE | np.roll(edges, -1) << _LAST
    return not (inside & breaks | quotes & inside & ~after_edge | quotes & ~inside & ~before_edge).any()


def _mask(letters: NDArray[np.uint8], letter: str) -> Mask:
    words = np.zeros(len(letters) // 64 + 1, "<u8")
    for start in range(0, len(letters), _BYTES_AT_ONCE):
        packed = np.packbits(letters[start : start + _BYTES_AT_ONCE] == ord(letter), bitorder="little")
        words.view(np.uint8)[start // 8 :][: len(packed)] = packed
    return words


def _after_an_odd_number(marks: Mask) -> Mask:
    """The bits up to which, with their own, an odd number are set."""
    odd = marks.copy()
    for shift in (1, 2, 4, 8, 16, 32):
        odd ^= odd << np.uint64(shift)
    odd[1:] ^= -np.bitwise_xor.accumulate(odd >> _LAST)[:-1]
    return odd
