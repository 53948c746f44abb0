"""The operator's commands for accounts. Models can be imported only once Django is set up."""

import click

from marketplace.cli.node import set_up_django


@click.command()
@click.argument("username")
@click.password_option(envvar="STOA_ADMIN_PASSWORD", show_envvar=True, help="Asked for if it is not given.")
def create_admin(username: str, password: str) -> None:
    """Make an admin, who can then add organisations and members in the portal."""
    set_up_django()
    from marketplace.accounts import services

    services.create_admin(username, password)
    click.echo(f"{username} can now sign in as an admin.")


@click.command()
def list_admins() -> None:
    """Print each admin's username."""
    set_up_django()
    from marketplace.accounts import services

    for admin in services.current_admins(None):
        click.echo(admin.username)


@click.command()
@click.argument("username")
def remove_admin(username: str) -> None:
    """End an admin's sign-ins and tokens for good. The last admin cannot be removed."""
    set_up_django()
    from marketplace.accounts import recovery, services

    services.remove_admin(None, recovery.find_user(username))
    click.echo(f"{username} can no longer sign in or use a token.")


@click.command()
@click.argument("organisation")
@click.argument("username")
@click.option("--provider", is_flag=True, help="Uploads and sells.")
@click.option("--buyer", is_flag=True, help="Orders and downloads.")
@click.password_option(envvar="STOA_NEW_PASSWORD", show_envvar=True, help="Asked for if it is not given.")
def add_member(organisation: str, username: str, provider: bool, buyer: bool, password: str) -> None:
    """Add a member to an organisation that has nobody left to consent. Check first who is asking."""
    set_up_django()
    from marketplace.accounts import recovery, services

    found = recovery.find_organisation(organisation)
    services.create_member(None, found, username, password, provider=provider, buyer=buyer)
    click.echo(f"{username} can now sign in as a member of {organisation}.")


@click.command()
@click.argument("username")
@click.option("--provider/--no-provider", default=None, help="Uploads and sells.")
@click.option("--buyer/--no-buyer", default=None, help="Orders and downloads.")
def set_roles(username: str, provider: bool | None, buyer: bool | None) -> None:
    """Give a member a role that no colleague is left to give, or take one. Check first who is asking."""
    set_up_django()
    from marketplace.accounts import members, recovery, roles

    member = recovery.find_member(username)
    members.change_roles(None, member, provider=provider, buyer=buyer)
    click.echo(f"{member.user} is a {roles.describe(member.roles)} at {member.organisation}.")


@click.command()
@click.argument("username")
@click.password_option(envvar="STOA_NEW_PASSWORD", show_envvar=True, help="Asked for if it is not given.")
def reset_password(username: str, password: str) -> None:
    """Give a new password to a user who cannot get a reset link. Check first who is asking."""
    set_up_django()
    from marketplace.accounts import recovery

    recovery.reset_password(username, password)
    click.echo(f"{username} can now sign in with the new password, and is signed out everywhere else.")


@click.command()
@click.argument("username")
def reset_two_factor(username: str) -> None:
    """Turn two-factor off for a user who lost their app and their recovery codes. Check first who is asking."""
    set_up_django()
    from marketplace.accounts import recovery

    recovery.reset_two_factor(username)
    click.echo(f"{username} can now sign in with their password alone, and set up two-factor again.")
