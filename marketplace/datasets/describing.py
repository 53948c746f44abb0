"""What a provider says about a data set. It lies beside the schema, so it can change at any time and at no budget."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date
from typing import Any

from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from mechanisms.errors import InputError
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, quoted

MAX_TAGS, MAX_TAG = 12, 40
MAX_NOTE = {"description": 1_000, "unit": 40}


def tag_of(typed: str) -> str:
    """One spelling for each tag, so that a filter finds all who meant it."""
    return " ".join(unicodedata.normalize("NFC", typed).lower().split())


def parse_tags(given: object, name: str) -> str:
    """From a list, or from text with commas. Gives the data set's `tag_line`."""
    pieces: list[Any] = [*given] if isinstance(given, list | tuple) else [given]
    if not all(isinstance(piece, str) for piece in pieces):
        raise InputError('Tags are words, such as ["health", "survey"].', name)
    typed = (tag_of(each) for piece in pieces for each in _one_line(piece, name).split(","))
    tags = [*dict.fromkeys(filter(None, typed))]
    if len(tags) > MAX_TAGS:
        raise InputError(f"There are {len(tags):,} tags, and a listing takes {MAX_TAGS}. Remove some.", name)
    if long := next((tag for tag in tags if len(tag) > MAX_TAG), None):
        cause = f"The tag {quoted(long)} has more than {MAX_TAG} characters."
        raise InputError(f"{cause} Put a comma between one tag and the next.", name)
    return f",{','.join(tags)}," if tags else ""


def parse_frequency(given: object, name: str) -> str:
    if given != "" and given not in Dataset.Frequency.values:
        raise InputError(f"Choose how often from {', '.join(Dataset.Frequency.values)}, or leave it blank.", name)
    return str(given)


def parse_day(given: object, name: str) -> date | None:
    """Blank leaves the day to the public schema."""
    text = str(given).strip()
    try:
        return date.fromisoformat(text) if text else None
    except ValueError:
        raise InputError(f"{quoted(text)} is not a date such as 2025-01-31.", name) from None


def check_period(dataset: Dataset, changed: str) -> None:
    first, last = dataset.period
    if first and last and first > last:
        raise InputError(f"The period would end on {last}, before it begins on {first}. Change one of them.", changed)


def apply_column_notes(dataset: Dataset, given: object) -> list[str]:
    """Without saving. Returns the names of what was set."""
    if dataset.schema is None:
        raise Conflict("This data set is not listed yet. List it first, and then describe its columns.")
    values = noted(dataset.schema, dataset.column_notes, given)
    for name, value in values.items():
        setattr(dataset, name, value)
    return [*values]


def noted(schema: Schema, earlier: Mapping[str, dict[str, Any]], given: object) -> dict[str, object]:
    """A data set's values after merging: what is left out stays, and None goes back to the schema's."""
    if not isinstance(given, Mapping) or not all(isinstance(note, Mapping) for note in given.values()):
        raise InputError('Describe each column by its name, as in {"age": {"unit": "years"}}.', "columns")
    stated = {field.name: {"description": field.description, "unit": ""} for field in schema.fields}
    notes = dict(earlier)
    for name, note in given.items():
        if name not in stated:
            raise InputError(f"No column is listed as {quoted(name)}. There are {listed([*stated])}.", "columns")
        merged = notes.get(name, {}) | {key: _note(name, key, text) for key, text in note.items()}
        notes[name] = {key: text for key, text in merged.items() if text not in (None, stated[name][key])}
    return {
        "column_notes": {name: note for name, note in notes.items() if note},
        "column_words": " ".join(text for note in notes.values() for text in note.values()),
    }


def _note(column: str, key: str, given: object) -> str | None:
    if key not in MAX_NOTE:
        raise InputError(f"Column {quoted(column)} takes a description and a unit, not {quoted(key)}.", "columns")
    if given is None:
        return None
    if not isinstance(given, str) or len(text := _one_line(given, "columns")) > MAX_NOTE[key]:
        raise InputError(
            f"The {key} of {quoted(column)} must be text of up to {MAX_NOTE[key]:,} characters.", "columns"
        )
    return text


def _one_line(text: str, name: str) -> str:
    line = " ".join(text.split())
    if re.search("[\0-\x1f\x7f\ud800-\udfff]", line):
        raise InputError("The text holds a control character. Type it again without that.", name)
    return line
