"""How each column of a file seems to be written. This only ever advises the provider."""

from collections import Counter
from dataclasses import dataclass
from itertools import islice

import pyarrow as pa

from mechanisms.ingest.advice.code_detection import are_codes
from mechanisms.ingest.advice.place_advice import with_made_fields
from mechanisms.ingest.advice.sampled_values import thinned
from mechanisms.ingest.advice.type_detection import commonest_mark, detect_field
from mechanisms.ingest.cells.made_columns import made_texts
from mechanisms.ingest.cells.spellings import read_moment, read_number
from mechanisms.ingest.cells.text_table import TextTable
from mechanisms.ingest.cells.values import ALWAYS_MISSING, looks_missing
from mechanisms.ingest.names.roles import is_axis
from mechanisms.schema.fields import Field
from mechanisms.wording import quoted

_HEADER_DOUBT = "Its name looks like a value. Names are public, so add a header if the file's first row is data."


@dataclass(frozen=True)
class ColumnAdvice:
    fields: list[Field]
    """One that has `made_from` need not be a column of the file."""
    values: dict[str, Counter[str]]
    """For each field, the sample's texts that are not missing."""
    missing: set[str]
    questions: dict[str, str]
    header_in_doubt: bool


def advise_columns(table: TextTable, sampled: dict[str, pa.ChunkedArray], rules: dict[str, str]) -> ColumnAdvice:
    """`rules` are the columns that come from tracks' paths, each with its description."""
    columns = {name: _tally(texts) for name, texts in sampled.items()}
    for name in table.unnamed & columns.keys():
        if not (name in rules if rules else any(columns[name])):
            del columns[name]
    codes = _missing_codes(columns)
    file_mark = commonest_mark([text for texts in columns.values() for text in islice(texts, 100)])
    fields, present, questions, missing = [], {}, {}, {"", *codes}
    of_words = set()
    for name, texts in columns.items():
        present[name] = values = _present(texts, codes)
        field, question = detect_field(name, values, "." if table.is_typed(name) else file_mark)
        if name in rules:
            field, question = Field(name=name), rules[name]
        elif field.type == "integer" and is_axis(name) and sum(map(is_axis, columns)) > 1:
            field = Field(name=name, type="number")
        fields.append(field)
        if field.type == "string" and not (values and are_codes(name, thinned(values))):
            of_words.add(name)
        else:
            missing |= texts.keys() - values.keys() - ALWAYS_MISSING - {"None", "none"}  # often an answer elsewhere
        if question:
            questions[name] = question
    doubted = [name for name in _named_like_values(fields, columns) if name not in rules]
    questions |= dict.fromkeys(doubted, _HEADER_DOUBT)
    for field in fields:
        doubtful = missing - {""} if field.name in of_words else codes
        if held := sorted(doubtful & columns[field.name].keys()):
            codes = codes - {held[0]}  # asked once
            questions.setdefault(
                field.name,
                f"{quoted(held[0])} is taken as missing. If it is not, edit the missing values (missingValues).",
            )
    fields = with_made_fields(fields, present, sampled)
    for field in fields:
        if recipe := field.made_from:
            made = made_texts(recipe, [sampled[name].combine_chunks() for name in recipe.columns])
            present[field.name] = _present(_tally(pa.chunked_array([made])), codes)
            if recipe.date in questions:  # its format is now this field's
                questions[field.name] = questions[recipe.date]
    names = [field.name for field in fields]
    asked = {name: question for name, question in questions.items() if name in names}
    return ColumnAdvice(fields, {name: present[name] for name in names}, missing, asked, bool(doubted))


def _tally(texts: pa.ChunkedArray) -> Counter[str]:
    found = texts.value_counts()
    return Counter(dict(zip(*(part.to_numpy(zero_copy_only=False).tolist() for part in found.flatten()), strict=True)))


def _present(texts: Counter[str], codes: set[str]) -> Counter[str]:
    values = texts.copy()
    for text in [*codes, *(text for text in texts if not text[-1:].isdigit() and looks_missing(text))]:
        del values[text]
    return values


def _missing_codes(columns: dict[str, Counter[str]]) -> set[str]:
    """Words such as "N" or "unknown" that stand alone among many numbers, and among other words nowhere."""
    codes, categories = set(), set()
    for texts in columns.values():
        words = {text for text in texts if text[:1].isalpha() and not text[-1].isdigit() and not looks_missing(text)}
        if len(words) > 1:
            categories |= words
        elif words and texts[word := words.pop()] > 1 and sum(text[:1].isdigit() for text in texts) >= 10:
            codes.add(word)
    return codes - categories


def _named_like_values(fields: list[Field], columns: dict[str, Counter[str]]) -> list[str]:
    """A category may share its column's name, so that is no sign where words stand over most numbers and dates."""
    typed = [field.name for field in fields if field.type != "string"]
    numeric = [name for name in typed if read_number(name, ".", False)[0] is not None or read_moment(name, None)[0]]
    worded = [name for name in typed if name not in numeric and name not in columns[name] and not looks_missing(name)]
    repeated = [field.name for field in fields if field.name in columns[field.name]]
    return numeric + (repeated if len(worded) <= max(len(numeric), 1) else [])
