"""`stoa remove-admin`."""

import click

from marketplace.cli.node import set_up_django


@click.command("remove-admin")
@click.argument("username")
def command(username: str) -> None:
    """End an admin's sign-ins and tokens for good. The last admin cannot be removed."""
    set_up_django()
    from marketplace.accounts import admins
    from marketplace.accounts.recovery import find_user
    from marketplace.core.errors import Refusal

    try:
        admins.remove(None, find_user(username))
    except Refusal as refusal:
        raise click.ClickException(str(refusal)) from None
    click.echo(f"{username} can no longer sign in or use a token.")
