"""A schema for the provider to confirm, detected from the start of their file.

It never holds a domain, since that would copy values from the file into what is public.
"""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

import pyarrow as pa

from mechanisms.data.column_advice import advise_columns
from mechanisms.data.coordinates import sample_coordinates
from mechanisms.data.identifiers import (
    HOLDS_IDS,
    is_id_like,
    names_a_person,
    names_a_thing,
    names_an_id,
    why_it_identifies,
)
from mechanisms.data.proposal import Proposal
from mechanisms.data.roles import is_axis, suggest_mobility
from mechanisms.data.schema import MAX_COLUMNS, Field, Schema
from mechanisms.data.source import File
from mechanisms.data.sources import open_table
from mechanisms.data.text_table import NO_ROWS, TextTable
from mechanisms.data.track_paths import RULES, describe_rule, owners, suggest_rule
from mechanisms.data.track_table import TrackTable
from mechanisms.data.values import FALSE_WORDS, TRUE_WORDS, looks_missing
from mechanisms.errors import InputError

_SAMPLE_CELLS = 2_000_000
_SAMPLE_BYTES = 50_000_000
_NO_PERSON = (
    "No column seems to say whose each record is. Choose one (privacy.person), or add one to the file: "
    "taking each record for a different person would not protect someone who has many."
)


def propose(source: File, towers: Path | None = None) -> Proposal:
    table = open_table(source, None)
    if len(table.names) > MAX_COLUMNS:
        raise InputError(
            f"The file has {len(table.names):,} columns, and a data set takes {MAX_COLUMNS}. "
            "Remove some, or give a schema that names those to keep.",
            "file",
        )
    if not table.names:
        raise InputError("The file has no column of plain values. Flatten its lists and records.", "file")
    paths = table.paths if isinstance(table, TrackTable) else []
    rules = {rule: describe_rule(rule, paths) for rule in RULES if any(rule in owners(path) for path in paths)}
    sampled = sample(table)
    advice = advise_columns(table, sampled, rules)
    fields, questions, drop, people = list(advice.fields), dict(advice.questions), {}, []
    for field in fields:
        name, values = field.name, advice.values[field.name]
        if reason := _reason_to_drop(field, values):
            drop[name] = reason
        if field.type == "string" and is_id_like(name, list(values)) and not names_a_thing(name):
            repeats = len(values) < values.total()
            people.append((names_a_person(name), repeats, len(values), reason in (None, HOLDS_IDS), name))
    if towers:
        sampled = sample(open_table(towers, None))
        fields += [Field(name=name, type="number") for name in filter(is_axis, sampled) if not table.has(name)]
    mobility = suggest_mobility(fields, towers is not None)
    if mobility or towers:
        people = [person for person in people if person[0] and person[-1] not in (mobility or {}).values()]
    if mobility and not people:  # a file of one or two people has too few ids to look like any
        named = [name for name, texts in advice.values.items() if names_a_person(name) and not _are_truths(texts)]
        people = [(True, True, 0, True, name) for name in named if not names_a_thing(name)]
    if mobility:
        zone = "Times will be taken as UTC unless you set the time zone (mobility.timezone) to where the people are."
        questions[mobility["time"]] = f"{questions.get(mobility['time'], '')} {zone}".strip()
        if not (people or paths):
            questions[mobility["time"]] += f" {_NO_PERSON}"
    likeliest = max(people)[-1] if people and len(fields) > 1 else None
    if likeliest and drop.get(likeliest) == HOLDS_IDS:
        del drop[likeliest]
    has_times = any(field.is_time for field in fields)
    return Proposal(
        schema=Schema(fields=tuple(fields), missing_values=tuple(sorted(advice.missing))),
        suggested_person=suggest_rule(paths) if paths else likeliest,
        suggested_mobility=mobility,
        drop=drop,
        questions=questions,
        header_in_doubt=advice.header_in_doubt,
        coordinates=sample_coordinates(fields, sampled) if has_times else {},
    )


def _are_truths(texts: Collection[str]) -> bool:
    return all(looks_missing(text) or text.casefold() in TRUE_WORDS + FALSE_WORDS for text in texts)


def sample(table: TextTable) -> dict[str, pa.ChunkedArray]:
    """Each column's texts in the first rows."""
    batches = []
    rows = size = 0
    for batch in table.batches(table.names):
        batches.append(batch.columns)
        rows += len(batch.lines)
        size += sum(texts.nbytes for texts in batch.columns)
        if rows * len(table.names) >= _SAMPLE_CELLS or size >= _SAMPLE_BYTES:
            break
    if not rows:
        table.check_losses(0)
        raise InputError(NO_ROWS, "file")
    rows = min(rows, rows * _SAMPLE_BYTES // max(size, 1))
    return {name: pa.chunked_array(texts)[:rows] for name, *texts in zip(table.names, *batches, strict=True)}


def _counts_up(values: Counter[str]) -> bool:
    """Whether no number repeats though they lie close together, as no measurement's do."""
    if not 20 <= len(values) == values.total() or not all(text.isdecimal() and len(text) < 20 for text in values):
        return False
    numbers = list(map(int, values))
    return max(numbers) - min(numbers) < 2 * len(numbers)


def _reason_to_drop(field: Field, values: Counter[str]) -> str | None:
    if not values:
        return "It is empty."
    rows = values.total()
    if field.type in ("string", "integer") and (reason := why_it_identifies(field.name, list(values), rows)):
        return reason
    if field.type != "string":
        return "It only numbers the rows." if field.type == "integer" and _counts_up(values) else None
    if len(values) > rows / 2 and sum(len(text.split()) for text in values) >= 5 * len(values):
        return "It holds free text."
    if len(values) >= 0.9 * rows and (rows >= 20 or names_an_id(field.name)):
        return "Nearly every row differs."
    return None
