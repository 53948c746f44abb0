"""`stoa inspect`: how a provider's file is read."""

from pathlib import Path

import click

from marketplace.cli.opening import FILE, encoding_option, sheet_option, towers_option
from marketplace.schema_files import parse_schema_file
from mechanisms.data.profile import ColumnProfile, Profile, profile
from mechanisms.data.proposal import Proposal
from mechanisms.data.propose import propose
from mechanisms.data.schema import Schema
from mechanisms.data.source import UTF_8, Source
from mechanisms.data.wording import printable, quoted


@click.command("inspect")
@click.argument("file", type=FILE)
@click.option("--schema", "schema_file", type=FILE, help="The schema to read it by. Without one, Stoa proposes one.")
@towers_option
@encoding_option
@sheet_option
def command(file: Path, schema_file: Path | None, towers: Path | None, encoding: str | None, sheet: str | None) -> None:
    """Show how a file is read: types, counts, ranges, first rows and what is dropped.

    The output is exact, so it is for the provider's eyes only.
    """
    source = Source(file, encoding or UTF_8, sheet or "")
    if schema_file:
        schema = parse_schema_file(schema_file.read_bytes())
        advice = []
    else:
        proposal = propose(source, towers)
        schema = proposal.advised() if proposal.suggested_mobility else proposal.schema
        advice = _advice(proposal)
    found = profile(source, schema, towers)
    advice += [
        f"Column {quoted(name)} looks like an id, and its values repeat. If they are people, make it privacy.person."
        for name in found.repeating_ids
    ]
    sections = {
        "Rows": found.notes,
        "Columns": _columns(found, schema),
        "First rows": _aligned([[column.name for column in found.columns], *found.first_rows]),
        "To decide": advice,
    }
    click.echo("\n\n".join("\n  ".join([title, *lines]) for title, lines in sections.items() if lines))


def _advice(proposal: Proposal) -> list[str]:
    person = proposal.suggested_person
    roles = ", ".join(f"{role} {quoted(name)}" for role, name in (proposal.suggested_mobility or {}).items())
    return [
        *([f"These look like location records: {roles}. Declare mobility, with its timezone."] if roles else []),
        *([f"Column {quoted(person)} may be the person."] if person else []),
        *(f"Column {quoted(name)}: {question}" for name, question in proposal.questions.items()),
        *(f"Consider leaving out {quoted(name)}. {why}" for name, why in proposal.drop.items() if name != person),
    ]


def _columns(found: Profile, schema: Schema) -> list[str]:
    rows = [["name", "type", "people", "missing", "unreadable", "distinct", "values"]]
    for column in found.columns:
        counts = (column.people, column.missing, column.unreadable, column.distinct)
        kind = "person" if column.name == schema.person else column.type
        rows.append([column.name, kind, *(f"{count:,}" for count in counts), _values(column, schema)])
    return _aligned(rows)


def _values(column: ColumnProfile, schema: Schema) -> str:
    if column.minimum is not None and column.maximum is not None:
        return f"{schema.spell(column.name, column.minimum)} to {schema.spell(column.name, column.maximum)}"
    return ", ".join(f"{name} ({people:,})" for name, people in column.top)


def _aligned(rows: list[list[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
