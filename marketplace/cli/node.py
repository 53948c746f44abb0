"""Opening a node's settings and database, for a command."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING
from uuid import UUID

import click
import django
from django.core.management import call_command
from django.db import connection
from django.db.migrations.loader import MigrationLoader

from marketplace.core.first_tables import create_if_empty
from marketplace.core.outages import outage_behind
from mechanisms.errors import InputError

if TYPE_CHECKING:
    from marketplace.accounts.models import User
    from marketplace.datasets.models import Dataset


def set_up_django(migrate: bool = True) -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "marketplace.settings")
    if command := click.get_current_context(silent=True):
        command.with_resource(explaining_outages())
    django.setup()
    if migrate:
        bring_up_to_date()


def bring_up_to_date() -> None:
    from marketplace.datasets.search import refresh_index
    from marketplace.operations import restoring

    create_if_empty()
    require_known_tables()
    call_command("migrate", verbosity=0, skip_checks=True)
    refresh_index()
    restoring.complete_receipts()
    for problem in restoring.problems():
        click.echo(problem, err=True)


def require_known_tables() -> None:
    """The migrations that a database has had are its format's version."""
    loader = MigrationLoader(connection)
    if unknown := sorted(loader.applied_migrations.keys() - loader.disk_migrations.keys()):
        raise click.ClickException(f"A newer Stoa has changed this database ({'.'.join(unknown[0])}). Upgrade Stoa.")


@contextmanager
def explaining_outages() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if outage := outage_behind(error):
            raise click.ClickException(outage.for_the_operator) from None
        raise


def member_named(username: str) -> "User":
    from marketplace.accounts.models import User

    if not (member := User.objects.filter(username=username, is_active=True).first()):
        raise InputError(f'There is no member "{username}". Check the name, and set STOA_HOME as for stoa serve.')
    return member


def provided_by(member: "User", dataset: UUID) -> "Dataset":
    from marketplace.datasets.queries import own_datasets

    if not (own := own_datasets(member).filter(pk=dataset).first()):
        raise InputError(
            f"{member.username} provides no data set {dataset}. Copy its id from its address in the portal."
        )
    return own
