"""The commands that apply a release to a buyer's own file."""

import json
from pathlib import Path

import click
import numpy as np

from marketplace.cli.opening import FILE
from mechanisms.ingest.buyer_rows import RowReader
from mechanisms.products.attribute_ranking.product import rank_file
from mechanisms.products.decision_tree.model import Tree


@click.command()
@click.argument("release", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", type=FILE)
def predict(release: Path, file: Path) -> None:
    """Print the label that the tree in DIR gives each row of FILE, one a line."""
    tree = Tree.load(release)
    reader = RowReader(file, tree.public_schema, tree.columns)
    # Nothing is printed until the whole file is read, so a refusal leaves no partial answer.
    batches = [tree.predict_rows(rows).astype(np.uint8) for rows in reader.batches()]
    lines = [" ".join(label.splitlines()) + "\n" for label in tree.classes]
    for batch in batches:
        click.echo("".join(lines[at] for at in batch), nl=False)
    for note in reader.notes():
        click.echo(note, err=True)


@click.command()
@click.argument("release", metavar="DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("file", type=FILE)
def rank(release: Path, file: Path) -> None:
    """Run the attribute ranking in DIR on FILE, a synthetic table as CSV or Parquet."""
    click.echo(json.dumps(rank_file(release, file), indent=2, ensure_ascii=False))
