"""`stoa list-admins`."""

import click

from marketplace.cli.node import set_up_django


@click.command("list-admins")
def command() -> None:
    """Print each admin's username."""
    set_up_django()
    from marketplace.accounts import admins

    for admin in admins.current(None):
        click.echo(admin.username)
