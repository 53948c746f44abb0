"""`stoa create-admin`."""

import click

from marketplace.cli.node import set_up_django


@click.command("create-admin")
@click.argument("username")
@click.password_option(envvar="STOA_ADMIN_PASSWORD", show_envvar=True, help="Asked for if it is not given.")
def command(username: str, password: str) -> None:
    """Make an admin, who can then add organisations and members in the portal."""
    set_up_django()
    from marketplace.accounts.services import create_admin

    create_admin(username, password)
    click.echo(f"{username} can now sign in as an admin.")
