"""`stoa ground`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any
from uuid import UUID

import click

from marketplace.cli.node import member_named, provided_by, set_up_django
from marketplace.cli.opening import outline_option, places_option
from marketplace.core.storage import NodeFile


@click.command("ground")
@click.argument("dataset", type=click.UUID)
@click.option("--provider", required=True, metavar="USERNAME", help="The member in whose name it is changed.")
@places_option
@outline_option
@click.option("--public-towers/--private-towers", default=None, help="Whether buyers may see where the towers are.")
@click.option("--remove-places", is_flag=True)
@click.option("--remove-outline", is_flag=True)
def command(dataset: UUID, provider: str, **given: Any) -> None:
    """Change what is public about the land of DATASET: its places, its outline and its towers."""
    set_up_django()
    from marketplace.datasets import ground

    by = member_named(provider)
    own = provided_by(by, dataset)
    with ExitStack() as opened:
        given |= {name: opened.enter_context(NodeFile(path)) for name, path in given.items() if isinstance(path, Path)}
        ground.change(by, own, **given)
    click.echo(f"Public: {', '.join(part for key, part in ground.PARTS.items() if getattr(own, key)) or 'nothing'}.")
