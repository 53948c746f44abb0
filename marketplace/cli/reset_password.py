"""`stoa reset-password`."""

import click

from marketplace.cli.node import set_up_django


@click.command("reset-password")
@click.argument("username")
@click.password_option(envvar="STOA_NEW_PASSWORD", show_envvar=True, help="Asked for if it is not given.")
def command(username: str, password: str) -> None:
    """Give a new password to a user who cannot get a reset link. Check first who is asking."""
    set_up_django()
    from marketplace.accounts.recovery import reset_password

    reset_password(username, password)
    click.echo(f"{username} can now sign in with the new password, and is signed out everywhere else.")
