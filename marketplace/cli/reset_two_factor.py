"""`stoa reset-two-factor`."""

import click

from marketplace.cli.node import set_up_django


@click.command("reset-two-factor")
@click.argument("username")
def command(username: str) -> None:
    """Turn two-factor off for a user who lost their app and their recovery codes. Check first who is asking."""
    set_up_django()
    from marketplace.accounts.recovery import reset_two_factor

    reset_two_factor(username)
    click.echo(f"{username} can now sign in with their password alone, and set up two-factor again.")
