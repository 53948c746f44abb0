"""`stoa gateway`."""

import click
from django.conf import settings

from marketplace.cli.node import set_up_django
from marketplace.cli.programs import become, gateway_program, host_option, listen


@click.command("gateway")
@click.option("--port", type=click.IntRange(0, 65535), help="STOA_GATEWAY_PORT by default. 0 takes any free port.")
@host_option
def command(port: int | None, host: str) -> None:
    """Run the live location anonymizer."""
    set_up_django(migrate=False)
    listener = listen(host, settings.STOA_GATEWAY_PORT if port is None else port)
    listener.set_inheritable(True)
    click.echo(f"The gateway is at http://{host}:{listener.getsockname()[1]}. Press Ctrl+C to stop.")
    become(gateway_program(listener))
