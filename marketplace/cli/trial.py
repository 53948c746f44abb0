"""`stoa try`."""

from pathlib import Path

import click

from marketplace.cli.opening import encoding_option, sheet_option
from mechanisms.data.schema import Schema
from mechanisms.data.source import UTF_8, Source
from mechanisms.privacy.budget import DEFAULT_DELTA, Terms, parse_epsilon
from mechanisms.products import find_product
from mechanisms.trial import run_trial

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in setting for setting in given):
        raise click.BadParameter("write each as KEY=VALUE.")
    return dict(setting.split("=", 1) for setting in given)


@click.command("try")
@click.argument("product")
@click.argument("file", type=_FILE)
@click.option("--schema", required=True, type=_FILE, help="The schema, as JSON.")
@encoding_option
@sheet_option
@click.option("--towers", type=_FILE, help="For call records: the table of towers, with their ids and coordinates.")
@click.option("--places", type=_FILE, help="For lbs-cache: a table of public places.")
@click.option("--epsilon", required=True, help="Covers everything, the head count and finding domains too.")
@click.option("--delta", type=float, default=DEFAULT_DELTA, show_default=True, help="0 gives pure ε-DP.")
@click.option("--set", "options", multiple=True, metavar="KEY=VALUE", callback=_pairs, help="A product option.")
@click.option("--out", required=True, type=click.Path(file_okay=False, writable=True, path_type=Path))
def command(
    product: str,
    file: Path,
    schema: Path,
    encoding: str | None,
    sheet: str | None,
    towers: Path | None,
    places: Path | None,
    epsilon: str,
    delta: float,
    options: dict[str, str],
    out: Path,
) -> None:
    """Make PRODUCT from your own FILE, with no server and no ledger."""
    if out.resolve() == file.resolve().parent:
        raise click.BadParameter(
            "choose a folder that does not hold FILE, which could be overwritten.", param_hint="--out"
        )
    parsed = Schema.parse(schema.read_bytes())
    wanted, budget = find_product(product), parse_epsilon(epsilon)
    source = Source(file, encoding or UTF_8, sheet or "")
    notes = run_trial(wanted, source, parsed, budget, Terms(delta), options, out, towers=towers, places=places)
    for note in notes:
        click.echo(note, err=True)
    click.echo(f"Wrote {product} to {out}. No ledger records a trial: each one that you share adds its ε to the loss.")
