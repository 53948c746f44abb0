"""`stoa demo`."""

import json

import click
from django.conf import settings

from marketplace.cli.node import port_option, running_node, set_up_django


@click.command("demo")
@port_option
def command(port: int) -> None:
    """Run a market on loopback with generated data and example accounts, and make one purchase."""
    set_up_django()
    from marketplace.demo import accounts, tour

    ready = settings.STOA_HOME / "demo.json"
    ready.unlink(missing_ok=True)
    with running_node("127.0.0.1", port) as node:
        passwords, tokens = accounts.set_up()
        for line in tour.run(node.url, tokens):
            click.echo(line)
        draft = ready.with_suffix(".tmp")
        draft.touch(0o600)
        draft.write_text(json.dumps({"url": node.url, "tokens": tokens, "passwords": passwords}, indent=2))
        draft.replace(ready)
        click.echo(f"\nStoa is at {node.url}, and its API at {node.url}/api/v1/docs/. Sign in as:")
        for username, password in passwords.items():
            click.echo(f"  {username:<9} {password}")
        click.echo(f"API tokens are in {ready}. Press Ctrl+C to stop.")
        node.watch()
