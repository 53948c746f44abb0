"""`stoa demo`."""

import json
import os
import signal
from contextlib import ExitStack
from functools import partial
from pathlib import Path

import click
from django.conf import settings

from marketplace.cli.programs import port_option
from marketplace.cli.supervisor import run_node
from marketplace.core.home import open_home
from marketplace.demo.peer import running_peer


@click.command("demo")
@port_option
@click.option("--peer", is_flag=True, help="Also run a second, peered node that shares a table.")
@click.option("--no-history", is_flag=True, help="Make only the first purchase, and no trips or monthly feed.")
@click.option("--second", is_flag=True, hidden=True, help="Be the node that --peer starts.")
def command(port: int, peer: bool, no_history: bool, second: bool) -> None:
    """Run a market on loopback with generated data, example accounts and a history of purchases."""
    os.environ.setdefault("STOA_HARVEST_SECONDS", "3")
    ready = open_home() / "demo.json"
    ready.unlink(missing_ok=True)
    run_node("127.0.0.1", port, partial(_show, ready, peer, no_history, second))


def _show(ready: Path, peer: bool, no_history: bool, second: bool, url: str) -> None:
    from marketplace.demo import accounts, history, tour

    with ExitStack() as stack:
        passwords, tokens = accounts.set_up()
        other = stack.enter_context(running_peer(settings.STOA_HOME / "peer")) if peer else None
        for line in (tour.run_second if second else tour.run)(url, tokens):
            click.echo(line)
        if other:
            theirs = other.wait()
            click.echo(tour.peer_with(url, tokens, theirs["url"], theirs["tokens"]))
            click.echo(f"That node is at {theirs['url']}, and its passwords are in {other.ready_file}.")
        if no_history or second:
            accounts.give_addresses(passwords)
        draft = ready.with_suffix(".tmp")
        draft.touch(0o600)
        draft.write_text(json.dumps({"url": url, "tokens": tokens, "passwords": passwords}, indent=2))
        draft.replace(ready)
        click.echo(f"\nStoa is at {url}, and its API at {url}/api/v1/docs/. Sign in as:")
        for username, password in passwords.items():
            click.echo(f"  {username:<9} {password}")
        click.echo(f"API tokens are in {ready}. Press Ctrl+C to stop.")
        if not (no_history or second):
            for line in history.make_once(url, tokens, settings.STOA_HOME / "demo-has-history"):
                click.echo(line)
            accounts.give_addresses(passwords)  # only now, or the history's mail would bury the passwords
        while other:  # it ends with this process
            signal.pause()
