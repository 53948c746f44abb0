"""`stoa migrate`."""

import click

from marketplace.cli.node import set_up_django


@click.command("migrate")
def command() -> None:
    """Make or update the database's tables."""
    set_up_django()
    click.echo("The database is up to date.")
