"""The commands that run a node, or one of its programs."""

import click
from django.conf import settings
from django.contrib.auth import get_user_model

from marketplace.cli import programs
from marketplace.cli.node import set_up_django
from marketplace.cli.supervisor import run_node
from marketplace.jobs import broker


@click.command()
@programs.port_option
@programs.host_option
def serve(port: int, host: str) -> None:
    """Migrate, then run the web server, the workers, and the gateway once one is set up."""
    run_node(host, port, _greet)


def _greet(url: str) -> None:
    click.echo(f"Stoa is at {url}. Press Ctrl+C to stop.")
    if not get_user_model().objects.filter(is_superuser=True).exists():
        click.echo("There is no admin yet. Make the first, with the same settings: stoa create-admin USERNAME")


@click.command()
@programs.port_option
@programs.host_option
def web(port: int, host: str) -> None:
    """Run the web server alone."""
    set_up_django(migrate=False)
    listener = programs.listen(host, port)
    click.echo(f"Stoa is at http://{host}:{listener.getsockname()[1]}. Press Ctrl+C to stop.")
    programs.run_web(listener)


@click.command()
@click.option(
    "--pool",
    type=click.Choice(["jobs", "map"]),
    default="jobs",
    show_default=True,
    help="Listings and orders, or their passes over partitions.",
)
@click.option("--concurrency", type=click.IntRange(min=1), default=2, show_default=True, help="Long tasks at a time.")
def worker(pool: str, concurrency: int) -> None:
    """Run one pool of workers."""
    set_up_django(migrate=False)
    if pool == "jobs":
        programs.run_jobs(concurrency)
    elif broker.is_redis():
        programs.become(programs.map_program(concurrency))
    else:
        raise click.ClickException("Map workers need Redis. Set STOA_BROKER_URL to a redis:// address.")


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="STOA_GATEWAY_PORT by default. 0 takes any free port.")
@programs.host_option
def gateway(port: int | None, host: str) -> None:
    """Run the live location anonymizer."""
    set_up_django(migrate=False)
    listener = programs.listen(host, settings.STOA_GATEWAY_PORT if port is None else port)
    click.echo(f"The gateway is at http://{host}:{listener.getsockname()[1]}. Press Ctrl+C to stop.")
    programs.become(programs.gateway_program(listener))


@click.command()
def migrate() -> None:
    """Make or update the database's tables."""
    set_up_django()
    click.echo("The database is up to date.")
