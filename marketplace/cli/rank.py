"""`stoa rank`."""

import json
from pathlib import Path

import click

from mechanisms.products.attribute_ranking.product import rank_file


@click.command("rank")
@click.argument("release", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(release: Path, file: Path) -> None:
    """Run the attribute ranking in DIR on FILE, a synthetic table as CSV or Parquet."""
    click.echo(json.dumps(rank_file(release, file), indent=2, ensure_ascii=False))
