"""`stoa try`."""

import hashlib
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from marketplace.cli.advice import choices, questions, sections
from marketplace.cli.opening import (
    FILE,
    FILE_OR_FOLDER,
    encoding_option,
    outline_option,
    places_option,
    public_towers_option,
    set_option,
    sheet_option,
    source_at,
    towers_option,
)
from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Source
from mechanisms.privacy.budget import DEFAULT_DELTA, Terms, parse_epsilon
from mechanisms.products.registry import find_product
from mechanisms.releases import croissant
from mechanisms.releases.manifest import read_manifest
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial


def _add_croissant(release: Path) -> None:
    manifest, files = read_manifest(release), []
    for path in sorted(release.iterdir()):
        with path.open("rb") as content:
            files.append(
                croissant.File(path.name, path.stat().st_size, hashlib.file_digest(content, "sha256").hexdigest())
            )
    schema = manifest.public_schema
    publication = croissant.Publication(
        find_product(manifest.product),
        manifest.options,
        schema,
        titles=[schema.title or "a provider's own file"],
        providers=[],
        licence="A provider's own trial. It grants no licence.",
        version=1,
        day=date.today(),
    )
    (release / croissant.FILE).write_bytes(croissant.describe(publication, manifest, files))


def _proposed(source: Source, towers: Path | None) -> Schema:
    proposal = propose(source, towers)
    click.echo(sections({"Proposed": choices(proposal), "To decide": questions(proposal)}), err=True)
    if proposal.needs_answer:
        raise click.ClickException(
            "The file leaves a question open, so nothing was made. Save the proposal with "
            "`stoa inspect FILE --save-schema schema.json`, answer in it, and add `--schema schema.json`."
        )
    return proposal.advised()


@contextmanager
def _with_a_way_out(proposed: bool) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if error.field != "schema" or not proposed:
            raise
        editing = "To edit the schema, write it with `stoa inspect FILE --save-schema NAME`, and pass it as --schema."
        raise InputError(f"{error} {editing}", error.field) from None


@click.command("try")
@click.argument("product")
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--schema", type=FILE, help="The schema, as JSON. Without one, Stoa uses its own proposal.")
@encoding_option
@sheet_option
@towers_option
@public_towers_option
@places_option
@outline_option
@click.option("--epsilon", required=True, help="Covers everything, the head count and finding domains too.")
@click.option("--delta", type=float, default=DEFAULT_DELTA, show_default=True, help="0 gives pure ε-DP.")
@set_option
@click.option("--out", required=True, type=click.Path(file_okay=False, writable=True, path_type=Path))
def command(
    product: str,
    file: Path,
    schema: Path | None,
    encoding: str | None,
    sheet: str | None,
    towers: Path | None,
    epsilon: str,
    delta: float,
    options: dict[str, Any],
    out: Path,
    **ground: Any,
) -> None:
    """Make PRODUCT from your own FILE, or folder of files, with no server and no ledger."""
    if file.is_dir() and out.resolve().is_relative_to(file.resolve()):
        raise click.BadParameter("choose a folder outside FILE, whose files are all read.", param_hint="--out")
    if out.resolve() == file.resolve().parent and not file.is_dir():
        raise click.BadParameter(
            "choose a folder that does not hold FILE, which could be overwritten.", param_hint="--out"
        )
    wanted, budget = find_product(product), parse_epsilon(epsilon)
    source = source_at(file, encoding, sheet, schema, towers, ground["places"], ground["outline"])
    parsed = Schema.parse(schema.read_bytes()) if schema else _proposed(source, towers)
    with TemporaryDirectory() as folder:  # so that files already in `out` are not described as the release's
        made = Path(folder)
        with _with_a_way_out(proposed=schema is None):
            notes = run_trial(wanted, source, parsed, budget, Terms(delta), options, made, towers=towers, **ground)
        _add_croissant(made)
        out.mkdir(parents=True, exist_ok=True)
        for path in made.iterdir():
            shutil.move(path, out / path.name)
    for note in notes:
        click.echo(note, err=True)
    click.echo(f"Wrote {product} to {out}. No ledger records a trial: each one that you share adds its ε to the loss.")
