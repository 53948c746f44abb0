"""`stoa verify`."""

import click
from django.db import connection

from marketplace.cli.node import require_known_tables, set_up_django


@click.command("verify")
@click.option(
    "--recharge", is_flag=True, help="First put back what a restored database has lost, so that sales resume."
)
@click.option("--prune", is_flag=True, help="First delete, for good, raw data that the database does not know.")
def command(recharge: bool, prune: bool) -> None:
    """Recompute every ledger and wallet, and check each release against its charge and checksums."""
    set_up_django(migrate=False)
    from marketplace.care.erasure import ownerless_folders
    from marketplace.jobs import tentative
    from marketplace.operations import restoring
    from marketplace.operations.verification import verify

    if not connection.introspection.table_names():
        raise click.ClickException("There is no market here. Set STOA_HOME or STOA_DATABASE_URL as for stoa serve.")
    require_known_tables()
    if recharge:
        for line in restoring.recharge():
            click.echo(line)
    if ownerless := ownerless_folders():
        found = f"the raw data of uploads that the database does not know ({len(ownerless)})"
        if prune:
            tentative.discard(*(folder for folders in ownerless for folder in folders))
            click.echo(f"Deleted {found}.")
        else:
            click.echo(f"Warning: No erasure reaches {found}. If this is the right database, add --prune.", err=True)
    problems = verify()
    for line in restoring.beyond_repair():
        click.echo(f"Warning: {line} If those people are uploaded again, lower the new cap by as much.", err=True)
    if problems:
        raise click.ClickException("\n".join(["The records do not agree.", *problems]))
    click.echo("Every ledger, wallet and release agrees with its records.")
