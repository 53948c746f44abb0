"""`stoa import`."""

import codecs
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from uuid import UUID

import click

from marketplace.cli.node import member_named, provided_by, set_up_django
from marketplace.cli.opening import (
    FILE,
    FILE_OR_FOLDER,
    encoding_option,
    outline_option,
    places_option,
    public_towers_option,
    sheet_option,
    source_at,
    towers_option,
)
from marketplace.core.storage import NodeFile
from mechanisms.ingest.versions.widening import parse_domains
from mechanisms.schema.model import Schema
from mechanisms.wording import counted, in_bytes

_FOR_A_VERSION = {"mode", "period_end", "domains", "only_new", "accept"}


@click.command("import")
@click.argument("file", type=FILE_OR_FOLDER)
@click.option("--provider", required=True, metavar="USERNAME", help="The member in whose name it is uploaded.")
@encoding_option
@sheet_option
@towers_option
@public_towers_option
@places_option
@outline_option
@click.option("--title", help="A new data set needs one.")
@click.option("--schema", type=FILE, help="The schema, as JSON. Without it, the data set waits as a draft.")
@click.option("--epsilon-cap", help="The lifetime budget. Give this or --ledger.")
@click.option("--delta", help="1e-9 by default; 0 for pure ε.")
@click.option("--ledger", type=click.UUID, help="The ledger of a data set about the same people.")
@click.option(
    "--fresh-budget", is_flag=True, default=None, help="Give people who were uploaded before a second budget."
)
@click.option("--description")
@click.option("--licence")
@click.option("--approval", type=click.Choice(["manual", "automatic"]), help="manual by default.")
@click.option("--max-order-epsilon", help="The largest single order; 1 by default.")
@click.option("--buyer-share", help="The share of the budget that one buyer may use; 0.5 by default.")
@click.option("--base-price", help="10 by default.")
@click.option("--price-per-epsilon", help="100 by default.")
@click.option("--dataset", type=click.UUID, help="Add a version to this data set, in place of making a new one.")
@click.option("--mode", type=click.Choice(["append", "replace"]), help="A version needs one.")
@click.option("--period-end", help="For a version: a later last day, such as 2025-01-31.")
@click.option("--domains", type=FILE, help="For a version: more categories or wider bounds, as JSON.")
@click.option("--only-new", is_flag=True, default=None, help="For an append: leave out the rows already held.")
@click.option("--accept", is_flag=True, default=None, help="For a version: put it on sale whatever its review finds.")
@click.option("--wait", is_flag=True, help="Show the workers' progress, and end when they do.")
def command(file: Path, provider: str, dataset: UUID | None, wait: bool, **options: Any) -> None:
    """Take in a FILE, or a folder of files, that is already on this node. The original is left as it is."""
    given = {name: value for name, value in options.items() if value is not None}
    _check_options(
        given.keys() - {"encoding", "sheet", "fresh_budget", "towers", "public_towers"}, is_version=dataset is not None
    )
    set_up_django()
    from marketplace.cli import following
    from marketplace.datasets import services
    from marketplace.datasets.sources import NodeFolder

    others = [path for path in given.values() if isinstance(path, Path)]
    if "schema" in given:
        given["schema"] = Schema.parse(given["schema"].read_bytes())
    if "domains" in given:
        given["domains"] = parse_domains(given["domains"].read_bytes().removeprefix(codecs.BOM_UTF8))
    by = member_named(provider)
    found = source_at(file, given.get("encoding"), given.get("sheet"), *others)
    added_to = provided_by(by, dataset) if dataset else None
    disk = services.check_disk(found, given.get("schema"), added_to, given.get("mode", ""))
    with ExitStack() as opened:
        source = NodeFolder(found) if found.files else opened.enter_context(NodeFile(file))
        given |= {name: opened.enter_context(NodeFile(path)) for name, path in given.items() if isinstance(path, Path)}
        if added_to:
            upload = services.add_version(by, added_to, source, **given)
        else:
            upload = services.upload(by, source, **given).uploads.get()
    click.echo(upload.dataset_id)
    first_step = "list it" if "schema" in given else "propose its columns"
    step = "add the version, unless its review finds it wrong" if "mode" in given else first_step
    what = f"folder of {counted(len(found.files), 'file')}" if found.files else "file"
    lines = [
        f"The {what} is queued. The workers of `stoa serve` will {step}: now if it is running, or else when it starts.",
        f"Its {in_bytes(found.size)} will take about {in_bytes(disk)} more disk space to read." if disk else "",
        f"{provider} can follow it in the portal at /provide/{upload.dataset_id}/.",
        "Do not write to the original until it is listed.",
    ]
    click.echo("\n".join(filter(None, lines)), err=True)
    if wait:
        following.follow(upload)


def _check_options(given: set[str], is_version: bool) -> None:
    if misplaced := given - _FOR_A_VERSION if is_version else given & _FOR_A_VERSION:
        option = min(misplaced).replace("_", "-")
        raise click.UsageError(f"--{option} {'does not go with' if is_version else 'needs'} --dataset.")
    if (needed := "mode" if is_version else "title") not in given:
        raise click.UsageError(f"Missing option '--{needed}'.")
