"""A refusal ends a command with its message, and no traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

import click

from marketplace.core.errors import Refusal
from mechanisms.errors import InputError


@contextmanager
def explaining_refusals() -> Iterator[None]:
    try:
        yield
    except (InputError, Refusal) as error:
        raise click.ClickException(str(error)) from None
