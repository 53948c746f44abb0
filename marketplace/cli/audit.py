"""`stoa audit`."""

from collections.abc import Mapping
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import click

from marketplace.cli.opening import FILE, encoding_option, set_option, sheet_option, towers_option
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import UTF_8, Source
from mechanisms.privacy.audit import AuditError
from mechanisms.privacy.budget import DEFAULT_DELTA, Terms, parse_epsilon
from mechanisms.products.registry import PRODUCTS, find_product
from mechanisms.releases.contract import Product
from mechanisms.schema.model import Schema
from mechanisms.trials.examples import SCHEMAS, write_example
from mechanisms.trials.neighbours import Neighbours

_ALL = "all"


@click.command("audit")
@click.argument("product", default=_ALL)
@click.argument("file", type=FILE, required=False)
@click.option("--schema", type=FILE, help="The schema of FILE, as JSON.")
@encoding_option
@sheet_option
@towers_option
@click.option("--epsilon", default="8", show_default=True, help="Nothing is released, so nothing is spent.")
@click.option("--delta", type=float, default=DEFAULT_DELTA, show_default=True, help="0 gives pure ε-DP.")
@set_option
def command(
    product: str,
    file: Path | None,
    schema: Path | None,
    encoding: str | None,
    sheet: str | None,
    towers: Path | None,
    epsilon: str,
    delta: float,
    options: dict[str, Any],
) -> None:
    """Run the replay audit on PRODUCT, or on "all", with generated data or your own FILE. Exits with 1 on a fault."""
    if bool(file) != bool(schema) or (not file and (encoding or sheet or towers)):
        raise click.UsageError("Give FILE together with --schema, or no file and none of its options.")
    if options and product == _ALL:
        raise click.UsageError("Each product has its own options. Name one PRODUCT to use --set.")
    wanted = list(PRODUCTS.values()) if product == _ALL else [find_product(product)]
    budget, terms = parse_epsilon(epsilon), Terms(delta)
    passed: list[bool] = []
    for kind in [None] if file else [kind for kind in SCHEMAS if any(kind in each.takes for each in wanted)]:
        with TemporaryDirectory(prefix="stoa-") as name:
            folder = Path(name)
            if kind:
                path, parsed = folder / "example", write_example(kind, folder / "example", declared=not delta)
            elif file and schema:
                path, parsed = file, Schema.parse(schema.read_bytes())
            neighbours = Neighbours(Source(path, encoding or UTF_8, sheet or ""), parsed, folder, towers)
            for each in wanted:
                if product != _ALL or _suits(each, neighbours):
                    passed += _audit(each, options, neighbours, budget, terms)
    if not all(passed):
        raise click.ClickException(f"{passed.count(False)} of {len(passed)} audits found a fault. Stop selling those.")
    click.echo(f"All {len(passed)} audits passed.")


def _suits(product: Product[Any, Any], neighbours: Neighbours) -> bool:
    try:
        neighbours.options(product, {})
    except InputError as error:
        if neighbours.schema.kind in product.takes:
            click.echo(f"{product.name}: skipped. {error}")
        return False
    return True


def _audit(
    product: Product[Any, Any], given: Mapping[str, Any], neighbours: Neighbours, epsilon: Decimal, terms: Terms
) -> list[bool]:
    options, passed = neighbours.options(product, given), []
    for person in neighbours.people:
        try:
            neighbours.audit(product, options, person, epsilon, terms)
            fault = ""
        except AuditError as error:
            fault = f"FAULT. {error}"
        click.echo(f"{product.name} on {neighbours.schema.kind} data, {person}: {fault or 'passed'}")
        passed.append(not fault)
    return passed
