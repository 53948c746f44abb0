"""`stoa verify`."""

import click
from django.db import connection

from marketplace.cli.node import set_up_django


@click.command("verify")
def command() -> None:
    """Recompute every ledger and wallet, and check each release against its charge and checksums."""
    set_up_django(migrate=False)
    from marketplace.verification import verify

    if not connection.introspection.table_names():
        raise click.ClickException("There is no market here. Set STOA_HOME or STOA_DATABASE_URL as for stoa serve.")
    if problems := verify():
        raise click.ClickException("\n".join(["The records do not agree.", *problems]))
    click.echo("Every ledger, wallet and release agrees with its records.")
