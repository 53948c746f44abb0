"""How far the real rows bear out a schema's rules and fixed columns. It is exact, and for the provider alone."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from mechanisms.ingest.tables.staging import sql_name, sql_owner
from mechanisms.ingest.tables.storing import staged_pieces
from mechanisms.ingest.workspace import Scratch
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Ordered, Rule, declared_rules, with_named_categories
from mechanisms.schema.words import rule_in_words
from mechanisms.storage.partition import Partition
from mechanisms.wording import counted, quoted


def describe_breaches(schema: Schema, scratch: Scratch) -> list[str]:
    """A sentence for each rule and each fixed column, from the rows in `staged`."""
    counts = zip(schema.rules, _count_by_rule(schema, scratch), strict=True)
    notes = [f"Rule {at} ({rule_in_words(rule)}): {_verdict(*rows)}" for at, (rule, rows) in enumerate(counts, 1)]
    for name in schema.history.fixed or ():
        people = _people_who_vary(name, schema, scratch)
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


def _count_by_rule(schema: Schema, scratch: Scratch) -> list[list[int]]:
    """The rows to which each rule applies, and those that break it."""
    if not schema.rules:
        return []
    named, rules = with_named_categories(schema), [_with_every_code(rule, schema) for rule in declared_rules(schema)]
    counts = np.zeros((len(rules), 2), np.int64)
    for piece in staged_pieces(schema, scratch):
        places = {name: _places(name, named, piece) for name in {name for rule in rules for name in rule.columns}}
        counts += [(rule.applies(places).sum(), rule.broken(places).sum()) for rule in rules]
    return list(counts.tolist())


def _with_every_code(rule: Rule, schema: Schema) -> Rule:
    """Before its bounds are found, a column's codes lie outside none."""
    if not isinstance(rule, Ordered):
        return rule
    first, second = (schema[name] for name in rule.columns)
    codes = [tuple(schema.codes(f.name) if f.is_declared else schema.code_places(f)) for f in (first, second)]
    return replace(rule, codes=(codes[0], codes[1]))


def _places(name: str, schema: Schema, piece: pa.RecordBatch) -> np.ndarray:
    field, column = schema[name], piece[sql_name(schema, name)]
    if not field.is_category:
        return np.asarray(column.to_numpy(zero_copy_only=False))
    codes = Partition(schema, len(piece), lambda _: column.dictionary_encode()).codes(name)
    return np.where(codes < len(field.categories), codes, np.nan)


def _people_who_vary(name: str, schema: Schema, scratch: Scratch) -> int:
    column = sql_name(schema, name)
    people = f"""
        SELECT 1 FROM staged WHERE {column} IS NOT NULL
        GROUP BY {sql_owner(schema)} HAVING min(hash({column})) <> max(hash({column}))
    """
    return int(scratch.row(f"SELECT count(*) FROM ({people})")[0])
