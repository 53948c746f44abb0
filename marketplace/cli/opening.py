"""The options by which a provider says how to open their file, and what to make of it."""

from pathlib import Path
from typing import Any

import click

from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import UTF_8, Source, known_encoding
from mechanisms.releases.attached import MAX_BYTES, read_json

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FILE_OR_FOLDER = click.Path(exists=True, path_type=Path)


def source_at(path: Path, encoding: str | None, sheet: str | None, *others: Path | None) -> Source:
    """`others` are the files that the options name, which a folder may hold beside its tables."""
    from mechanisms.ingest.formats.folders import folder_files

    files = folder_files(path, [each for each in others if each]) if path.is_dir() else ()
    return Source(path, encoding or UTF_8, sheet or "", files=files, is_local=True)


def _pairs(ctx: click.Context, param: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    if not all("=" in setting for setting in given):
        raise click.BadParameter("write each as KEY=VALUE.")
    return {key: _value(text) for key, text in (setting.split("=", 1) for setting in given)}


def _value(text: str) -> Any:
    """Text is left for the product to read, since only it knows which of its options are lists."""
    if not text.startswith("@"):
        return text
    if text.startswith("@@"):
        return text[1:]
    name = text[1:]
    try:
        with Path(name).expanduser().open("rb") as file:
            return read_json(file.read(MAX_BYTES + 1))
    except InputError as error:
        raise click.BadParameter(str(error).replace("The file", f'"{name}"', 1)) from None
    except (OSError, RuntimeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise click.BadParameter(
            f'cannot read "{name}": {cause}. Name a JSON file after the @, or write @@ for a value that starts with @.'
        ) from None


encoding_option = click.option(
    "--encoding",
    callback=lambda _context, _option, name: known_encoding(name) if name else None,
    help="Of a text file that is not UTF-8, such as cp1252 or utf-16.",
)
sheet_option = click.option("--sheet", help="Of a workbook with several sheets, or a zip with several tables.")
towers_option = click.option(
    "--towers", type=FILE, help="For call records: the table of towers, with their ids and coordinates."
)
public_towers_option = click.option(
    "--public-towers", is_flag=True, default=None, help="Let buyers see where the towers are, and put records on them."
)
places_option = click.option(
    "--places", type=FILE, help="A table of public places, which buyers see and made-up records lie on."
)
outline_option = click.option(
    "--outline", type=FILE, help="A public outline of the area, as GeoJSON. Made-up records stay inside it."
)
set_option = click.option(
    "--set",
    "options",
    multiple=True,
    metavar="KEY=VALUE",
    callback=_pairs,
    help="A product option. KEY=a,b is a list, and KEY=@FILE reads the value from a JSON file, plain or in gzip.",
)
