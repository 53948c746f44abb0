"""`stoa inspect`: how a provider's file is read."""

import json
from pathlib import Path

import click

from marketplace.cli.advice import choices, questions, sections
from marketplace.cli.opening import FILE, FILE_OR_FOLDER, encoding_option, sheet_option, source_at, towers_option
from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.profile import ColumnProfile, Profile, profile
from mechanisms.ingest.proposal import Proposal
from mechanisms.schema.model import Schema
from mechanisms.wording import listed, printable


@click.command("inspect")
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--schema", "schema_file", type=FILE, help="The schema to read it by. Without one, Stoa proposes one.")
@click.option(
    "--save-schema", type=click.Path(dir_okay=False, path_type=Path), help="A new file for the proposed schema."
)
@towers_option
@encoding_option
@sheet_option
def command(
    file: Path,
    schema_file: Path | None,
    save_schema: Path | None,
    towers: Path | None,
    encoding: str | None,
    sheet: str | None,
) -> None:
    """Show how a file or folder would be listed: the person, types, counts, ranges, first rows and what is dropped.

    The output is exact, so it is for the provider's eyes only.
    """
    if schema_file and save_schema:
        raise click.UsageError("--save-schema saves the proposal, so it does not go with --schema.")
    source = source_at(file, encoding, sheet, schema_file, towers)
    if schema_file:
        schema, chosen, asked = Schema.parse(schema_file.read_bytes()), [], []
    else:
        proposal = propose(source, towers)
        schema, chosen, asked = proposal.advised(), choices(proposal), questions(proposal)
        if save_schema:
            _save(proposal, save_schema)
    try:
        found = profile(source, schema, towers)
    except InputError:
        click.echo(sections({"Proposed": chosen, "To decide": asked}), err=True)  # an answer may be the way out
        raise
    if schema_file and found.person_doubt and not schema.privacy.each_row_is_a_person:
        asked.append(found.person_doubt)
    shown = {
        "Rows": found.notes,
        "Columns": _columns(found, schema),
        "Rules and history": found.breaches,
        "First rows": _aligned([[column.name for column in found.columns], *found.first_rows]),
        "Proposed": chosen,
        "To decide": asked,
    }
    click.echo(sections(shown))


def _save(proposal: Proposal, path: Path) -> None:
    written = proposal.advised().to_dict()
    if proposal.suggested_mobility and not proposal.suggested_person:  # all but the person, which is left to fill in
        written = proposal.schema.to_dict() | {"privacy": {"person": None}, "mobility": proposal.suggested_mobility}
    elif proposal.candidates:
        asked = {each.column for each in proposal.candidates} - {field["name"] for field in written["fields"]}
        click.echo(f"To name {listed(sorted(asked))} as the person, add it to the fields too.", err=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(json.dumps(written, indent=2, ensure_ascii=False) + "\n")
    except OSError as error:
        raise click.BadParameter(f"{error.strerror}. Choose another name.", param_hint="--save-schema") from None
    click.echo(f"Saved the proposed schema as {path}.", err=True)


def _columns(found: Profile, schema: Schema) -> list[str]:
    rows = [["name", "type", "people", "missing", "unreadable", "distinct", "values"]]
    for column in found.columns:
        counts = (column.people, column.missing, column.unreadable, column.distinct)
        kind = "person" if column.name == schema.person else column.type
        rows.append(
            [column.name, kind, *("" if count is None else f"{count:,}" for count in counts), _values(column, schema)]
        )
    return _aligned(rows)


def _values(column: ColumnProfile, schema: Schema) -> str:
    if column.minimum is not None and column.maximum is not None:
        return f"{schema.spell(column.name, column.minimum)} to {schema.spell(column.name, column.maximum)}"
    return ", ".join(f"{name} ({people:,})" for name, people in column.top)


def _aligned(rows: list[list[str]]) -> list[str]:
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return ["  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip() for row in cells]
