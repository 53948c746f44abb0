"""`stoa verify`."""

import click
from django.db import connection

from marketplace.cli.node import require_known_tables, set_up_django


@click.command("verify")
@click.option(
    "--recharge", is_flag=True, help="First put back what a restored database has lost, so that sales resume."
)
def command(recharge: bool) -> None:
    """Recompute every ledger and wallet, and check each release against its charge and checksums."""
    set_up_django(migrate=False)
    from marketplace import restoring
    from marketplace.verification import verify

    if not connection.introspection.table_names():
        raise click.ClickException("There is no market here. Set STOA_HOME or STOA_DATABASE_URL as for stoa serve.")
    require_known_tables()
    if recharge:
        for line in restoring.recharge():
            click.echo(line)
    problems = verify()
    for line in restoring.beyond_repair():
        click.echo(f"Warning: {line} If those people are uploaded again, lower the new cap by as much.", err=True)
    if problems:
        raise click.ClickException("\n".join(["The records do not agree.", *problems]))
    click.echo("Every ledger, wallet and release agrees with its records.")
