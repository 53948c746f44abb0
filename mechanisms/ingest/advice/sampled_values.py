"""Judging a column by a sample of its values, each with its number of rows. This only ever advises the provider."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping

import pyarrow as pa

from mechanisms.ingest.cells.made_columns import columns_of, made_texts
from mechanisms.schema.fields import Field

Detected = tuple[Field, str | None]
"""A field, and a question if its values could be read in two ways."""

_VALUES_TRIED = 1_000  # more find rarer spellings, and each is read in every way that is tried
_FITTING_SHARE = 0.95  # lower forgives more stray values, and takes more columns of text for numbers or times
_STRAY_SHARE = 0.002  # lower heeds rarer spellings, and lets fewer rows decide what becomes public


def thinned(values: Counter[str]) -> Counter[str]:
    """An even sample of the rows, in which a common value keeps its weight."""
    step = len(values) // _VALUES_TRIED + 1
    return Counter(
        {text: kept for at, (text, uses) in enumerate(values.items()) if (kept := (uses + at % step) // step)}
    )


def fits(values: Counter[str], reads: Callable[[str], object]) -> bool:
    """Whether nearly all values can be read. One stray value does not make a column text."""
    allowed = max((1 - _FITTING_SHARE) * values.total(), 1 if values.total() >= 5 else 0)
    for text, uses in values.items():
        allowed -= 0 if reads(text) else uses
        if allowed < 0:
            return False
    return True


def common(values: Counter[str], some: Iterable[str]) -> bool:
    """Types and formats become public, so a few stray rows in a large file do not decide them."""
    return sum(values[text] for text in some) > _STRAY_SHARE * values.total()


def sample_texts(field: Field, texts: Mapping[str, pa.ChunkedArray], most: int) -> pa.Array:
    """The field's texts in rows from all over the sample."""
    columns = [texts[name][:: len(texts[name]) // most + 1].combine_chunks() for name in columns_of(field)]
    return made_texts(field.made_from, columns) if field.made_from else columns[0]
