"""How far the real rows bear out a schema's rules and fixed columns. It is exact, and for the provider alone."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from mechanisms.ingest.likeness.marks import stored_column, stored_people
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Ordered, Rule, declared_rules, with_named_categories
from mechanisms.schema.words import rule_in_words
from mechanisms.storage.partition import Partition
from mechanisms.wording import counted, quoted


def describe_breaches(schema: Schema, partitions: Sequence[Path]) -> list[str]:
    """A sentence for each rule and each fixed column."""
    counts = zip(schema.rules, _count_by_rule(schema, partitions), strict=True)
    notes = [f"Rule {at} ({rule_in_words(rule)}): {_verdict(*rows)}" for at, (rule, rows) in enumerate(counts, 1)]
    for name in schema.history.fixed or ():
        people = sum(_people_who_vary(name, schema, partition) for partition in partitions)
        found = (
            f"but it varies for {counted(people, 'person')}. Each made-up person will have only one value"
            if people
            else "and it varies for no one"
        )
        notes.append(f"Column {quoted(name)} is declared fixed, {found}.")
    return notes


def _verdict(concerned: int, broken: int) -> str:
    if not concerned:
        return "it applies to no row. Check the spelling of its values."
    breaks = f"{counted(broken, 'row')} break{'s' * (broken == 1)}" if broken else "no row breaks"
    return f"{breaks} it, of the {concerned:,} to which it applies."


def _count_by_rule(schema: Schema, partitions: Sequence[Path]) -> list[list[int]]:
    """The rows to which each rule applies, and those that break it."""
    if not schema.rules:
        return []
    named, rules = with_named_categories(schema), [_with_every_code(rule, schema) for rule in declared_rules(schema)]
    counts = np.zeros((len(rules), 2), np.int64)
    names = {name for rule in rules for name in rule.columns}
    for partition in partitions:
        places = {name: _places(name, named, stored_column(partition, name)) for name in names}
        counts += [(rule.applies(places).sum(), rule.broken(places).sum()) for rule in rules]
    return list(counts.tolist())


def _with_every_code(rule: Rule, schema: Schema) -> Rule:
    """Before its bounds are found, a column's codes lie outside none."""
    if not isinstance(rule, Ordered):
        return rule
    first, second = (schema[name] for name in rule.columns)
    codes = [tuple(schema.codes(f.name) if f.is_declared else schema.code_places(f)) for f in (first, second)]
    return replace(rule, codes=(codes[0], codes[1]))


def _places(name: str, schema: Schema, column: pa.Array) -> np.ndarray:
    field = schema[name]
    if not field.is_category:
        return np.asarray(column.to_numpy(zero_copy_only=False))
    codes = Partition(schema, len(column), lambda _: column).codes(name)
    return np.where(codes < len(field.categories), codes, np.nan)


def _people_who_vary(name: str, schema: Schema, partition: Path) -> int:
    """Each person's rows are stored together."""
    codes = stored_column(partition, name).dictionary_encode().indices
    people, values = stored_people(partition, schema)[np.asarray(codes.is_valid())], np.asarray(codes.drop_null())
    return len(np.unique(people[1:][(np.diff(people) == 0) & (np.diff(values) != 0)]))
