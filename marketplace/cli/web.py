"""`stoa web`."""

import click

from marketplace.cli.node import set_up_django
from marketplace.cli.programs import become, host_option, listen, port_option, web_program


@click.command("web")
@port_option
@host_option
def command(port: int, host: str) -> None:
    """Run the web server alone."""
    set_up_django(migrate=False)
    listener = listen(host, port)
    listener.set_inheritable(True)
    click.echo(f"Stoa is at http://{host}:{listener.getsockname()[1]}. Press Ctrl+C to stop.")
    become(web_program(listener))
