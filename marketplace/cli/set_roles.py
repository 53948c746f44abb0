"""`stoa set-roles`."""

import click

from marketplace.cli.node import set_up_django


@click.command("set-roles")
@click.argument("username")
@click.option("--provider/--no-provider", default=None, help="Uploads and sells.")
@click.option("--buyer/--no-buyer", default=None, help="Orders and downloads.")
def command(username: str, provider: bool | None, buyer: bool | None) -> None:
    """Give a member a role that no colleague is left to give, or take one. Check first who is asking."""
    set_up_django()
    from marketplace.accounts.members import change_roles
    from marketplace.accounts.recovery import find_member
    from marketplace.accounts.roles import describe

    member = find_member(username)
    change_roles(None, member, provider=provider, buyer=buyer)
    click.echo(f"{member.user} is a {describe(member.roles)} at {member.organisation}.")
