"""`stoa serve`."""

import click
from django.contrib.auth import get_user_model

from marketplace.cli.node import set_up_django
from marketplace.cli.programs import host_option, port_option
from marketplace.cli.supervisor import running_node


@click.command("serve")
@port_option
@host_option
def command(port: int, host: str) -> None:
    """Migrate, then run the web server, the workers, and the gateway once one is set up."""
    set_up_django()
    with running_node(host, port) as node:
        click.echo(f"Stoa is at {node.url}. Press Ctrl+C to stop.")
        if not get_user_model().objects.filter(is_superuser=True).exists():
            click.echo("There is no admin yet. Make the first, with the same settings: stoa create-admin USERNAME")
        node.watch()
