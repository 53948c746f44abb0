"""Following an import in the terminal."""

import re
import sys
import time

import click

from marketplace.datasets.models import Upload
from marketplace.jobs.models import Job

_LOOK_EVERY = 0.5  # seconds
_FIELD = re.compile(r"\b(period_end|only_new|fresh_budget|(?:domains|mode)(?==))(=true|=|\b)")


def follow(upload: Upload) -> None:
    """Until the workers are done with it. Leaving early does not stop them."""
    shown = ""
    while True:
        upload.refresh_from_db()
        is_queued = upload.mode != Upload.Mode.FIRST or Job.objects.filter(subject=upload.pk).exists()
        if upload.status != Upload.Status.PENDING or not is_queued:
            break
        if (state := _state(upload.progress, 1 if sys.stderr.isatty() else 10)) != shown:
            click.echo(f"\r{state:<30}" if sys.stderr.isatty() else f"{state}\n", err=True, nl=False)
            shown = state
        time.sleep(_LOOK_EVERY)
    if shown and sys.stderr.isatty():
        click.echo(err=True)
    upload.refresh_from_db()
    if upload.error:
        raise click.ClickException(with_flags(upload.error))
    ending = "It is listed." if upload.status == Upload.Status.LISTED else "Its proposed columns wait in the portal."
    click.echo("\n".join([*upload.notes, ending]), err=True)


def with_flags(message: str) -> str:
    """A service names the API's fields, and here each is an option."""
    message = re.sub(r"Send a remedy or accept=true to \S+", "Import it again with a remedy or with --accept,", message)
    return _FIELD.sub(lambda found: f"--{found[1].replace('_', '-')}{' ' if found[2] == '=' else ''}", message)


def _state(progress: float | None, step: int) -> str:
    if progress is None:
        return "Waiting for a worker."
    return f"Reading: {round(100 * progress) // step * step}%" if progress < 1 else "Checking and storing it."
