"""`stoa add-member`."""

import click

from marketplace.cli.node import set_up_django


@click.command("add-member")
@click.argument("organisation")
@click.argument("username")
@click.option("--provider", is_flag=True, help="Uploads and sells.")
@click.option("--buyer", is_flag=True, help="Orders and downloads.")
@click.password_option(envvar="STOA_NEW_PASSWORD", show_envvar=True, help="Asked for if it is not given.")
def command(organisation: str, username: str, provider: bool, buyer: bool, password: str) -> None:
    """Add a member to an organisation that has nobody left to consent. Check first who is asking."""
    set_up_django()
    from marketplace.accounts.recovery import find_organisation
    from marketplace.accounts.services import create_member

    create_member(None, find_organisation(organisation), username, password, provider=provider, buyer=buyer)
    click.echo(f"{username} can now sign in as a member of {organisation}.")
