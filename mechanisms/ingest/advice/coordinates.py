"""A few of a file's points, so that its provider has something to draw the box around."""

from collections.abc import Mapping, Sequence

import pyarrow as pa

from mechanisms.ingest.cells.made_columns import columns_of, made_texts
from mechanisms.ingest.cells.spellings import read_number
from mechanisms.ingest.names.roles import is_axis
from mechanisms.schema.fields import Field

POINTS_SHOWN = 1_500  # more show the outskirts better, and make the page heavier
_MOST_COLUMNS = 6  # that are offered as axes; each one adds its points to the page


def sample_coordinates(fields: Sequence[Field], texts: Mapping[str, pa.ChunkedArray]) -> dict[str, list[float | None]]:
    """The same rows of each column, since the provider may choose others than those that were proposed."""
    numbers = [field for field in fields if field.type == "number" and columns_of(field)[0] in texts]
    found = {}
    for field in sorted(numbers, key=lambda field: not is_axis(field.name))[:_MOST_COLUMNS]:
        spread = sample_texts(field, texts, POINTS_SHOWN).to_pylist()
        read = (read_number(text, field.decimal_char or ".", False)[0] for text in spread)
        found[field.name] = [round(number, 5) if number is not None and abs(number) <= 180 else None for number in read]
    return found


def sample_texts(field: Field, texts: Mapping[str, pa.ChunkedArray], most: int) -> pa.Array:
    """The field's texts in rows from all over the sample."""
    columns = [texts[name][:: len(texts[name]) // most + 1].combine_chunks() for name in columns_of(field)]
    return made_texts(field.made_from, columns) if field.made_from else columns[0]
