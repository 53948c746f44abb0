"""The options by which a provider says how to open their file, and what to make of it."""

from pathlib import Path

import click

from mechanisms.ingest.cells.source import known_encoding

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, str]:
    if not all("=" in setting for setting in given):
        raise click.BadParameter("write each as KEY=VALUE.")
    return dict(setting.split("=", 1) for setting in given)


encoding_option = click.option(
    "--encoding",
    callback=lambda _context, _option, name: known_encoding(name) if name else None,
    help="Of a text file that is not UTF-8, such as cp1252 or utf-16.",
)
sheet_option = click.option("--sheet", help="Of a workbook with several sheets, or a zip with several tables.")
towers_option = click.option(
    "--towers", type=FILE, help="For call records: the table of towers, with their ids and coordinates."
)
set_option = click.option(
    "--set", "options", multiple=True, metavar="KEY=VALUE", callback=_pairs, help="A product option."
)
