"""Short cuts through a column of text. Each gives what the plain way would, so only speed depends on other rows."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

_LOOKED_AT = 4_096
_MOSTLY_DISTINCT = 0.8  # of those, which some 9,000 values give; coding more costs what it saves


class Shapes:
    """Texts with each digit from 2 to 9 as a 1. A million numbers or ids have few shapes, which are quickly matched."""

    def __init__(self, texts: pa.Array) -> None:
        letters, offsets = letters_of(texts)
        shapes = letters - (letters - np.uint8(ord("2")) < 8) * (letters - np.uint8(ord("1")))
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(shapes)]
        self._coded = pa.Array.from_buffers(texts.type, len(texts), buffers).dictionary_encode()

    def match(self, pattern: str) -> NDArray[np.bool_]:
        """The pattern must take all the digits from 1 to 9 alike."""
        return which(self._coded, lambda shapes: pc.match_substring_regex(shapes, pattern))


def letters_of(texts: pa.Array) -> tuple[NDArray[np.uint8], np.ndarray]:
    """The bytes of all the texts, and the place where each starts and the last ends."""
    _, offsets, content = texts.buffers()
    kind = np.dtype(np.int64 if texts.type == pa.large_string() else np.int32)
    if not len(texts):
        return np.zeros(0, np.uint8), np.zeros(1, kind)
    places = np.frombuffer(offsets, kind, len(texts) + 1, texts.offset * kind.itemsize)
    return np.frombuffer(content or b"", np.uint8)[places[0] : places[-1]], places - places[0] if places[0] else places


def coded_if_repeating(column: pa.Array) -> pa.Array:
    """As a dictionary, unless nearly all of its first values differ."""
    return column.dictionary_encode() if repeats(column) else column


def repeats(column: pa.Array) -> bool:
    first = column[:_LOOKED_AT]
    return len(first.unique()) < _MOSTLY_DISTINCT * len(first)


def decoded(column: pa.Array) -> pa.Array:
    return column.dictionary_decode() if pa.types.is_dictionary(column.type) else column


def joined(chunks: pa.ChunkedArray) -> pa.Array:
    """With no copy, if there is only one."""
    return chunks.chunk(0) if chunks.num_chunks == 1 else chunks.combine_chunks()


def which(column: pa.Array, test: Callable[[pa.Array], pa.Array]) -> NDArray[np.bool_]:
    """The values that pass, of a column with no nulls. Each entry of a dictionary is tested once."""
    if not pa.types.is_dictionary(column.type):
        return np.asarray(test(column))
    passes = np.asarray(test(column.dictionary))
    if passes.all() or not passes.any():
        return np.full(len(column), passes.any())
    return passes.take(np.asarray(column.indices))


def only(texts: pa.Array, kept: np.ndarray) -> pa.Array:
    """Null for the others."""
    return texts if kept.all() else pc.if_else(kept, texts, None)


def changed(texts: pa.Array, where: np.ndarray, change: Callable[[pa.Array], pa.Array]) -> pa.Array:
    if not where.any():
        return texts
    return change(texts) if where.all() else pc.replace_with_mask(texts, where, change(texts.filter(where)))
