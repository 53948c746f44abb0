"""The options by which a provider says how to open their file."""

import click

from mechanisms.data.source import known_encoding

encoding_option = click.option(
    "--encoding",
    callback=lambda _context, _option, name: known_encoding(name) if name else None,
    help="Of a text file that is not UTF-8, such as cp1252 or utf-16.",
)
sheet_option = click.option("--sheet", help="Of a workbook with several: the one that holds the table.")
