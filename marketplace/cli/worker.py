"""`stoa worker`."""

import click

from marketplace.cli.node import set_up_django
from marketplace.cli.programs import become, worker_program
from marketplace.jobs import broker


@click.command("worker")
@click.option(
    "--pool",
    type=click.Choice(["jobs", "map"]),
    default="jobs",
    show_default=True,
    help="Listings and orders, or their passes over partitions.",
)
@click.option("--concurrency", type=click.IntRange(min=1), default=2, show_default=True, help="Long tasks at a time.")
def command(pool: str, concurrency: int) -> None:
    """Run one pool of workers."""
    set_up_django(migrate=False)
    if pool == "map" and not broker.is_redis():
        raise click.ClickException("Map workers need Redis. Set STOA_BROKER_URL to a redis:// address.")
    become(worker_program(pool, concurrency))
