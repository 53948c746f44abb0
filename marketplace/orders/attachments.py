"""Options that are whole files. Each is stored once, and orders, releases and messages hold only its digest.

Whoever knows a digest may order with it, as the options of a release on sale are public.
"""

import json
from collections.abc import Mapping
from datetime import timedelta
from functools import lru_cache
from typing import Any
from uuid import UUID

from django.utils import timezone

from marketplace.orders.models import Attachment
from mechanisms.errors import InputError
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.attached import Attached, digest_in, read_json
from mechanisms.releases.contract import Options, Product
from mechanisms.schema.model import Schema

UNUSED_FOR, MOST_UNUSED = timedelta(days=7), 20
"""How long a file that was only quoted is kept, and how many of them for one sender."""
_NOTED_EVERY = timedelta(hours=1)  # so that a quote is seldom a write
_REMEMBERED = 6  # checked options in each process; one with the largest file takes about 100 MB


def digests(product: str, options: Mapping[str, Any]) -> dict[str, str]:
    """By option."""
    names = PRODUCTS[product].options.attachable if product in PRODUCTS else ()
    return {name: digest for name in names if (digest := digest_in(options.get(name)))}


def parse(product: Product[Any, Any], given: Mapping[str, Any], schema: Schema) -> Options:
    """As `parse_options`, where a digest may stand for a file. An order needs them at many steps, some under a lock."""

    def memory(form: Mapping[str, Any]) -> list[Options]:
        is_short = digests(product.name, form)
        return _memory(json.dumps([product.name, form, schema.to_dict()], sort_keys=True)) if is_short else []

    if known := memory(given):
        return known[0]
    options: Options = product.parse_options(in_full(product.name, given), schema)
    if options.attachable:
        known[:] = memory(options.stated())[:] = [options]
    return options


def in_full(product: str, options: Mapping[str, Any]) -> dict[str, Any]:
    full = dict(options)
    for name, digest in digests(product, options).items():
        try:
            full[name] = read_json(content_of(digest))
        except InputError as error:
            raise InputError(f"{name}: {error}", "options") from None
    return full


def content_of(digest: str) -> bytes:
    if not (found := Attachment.objects.filter(sha256=digest).first()):
        raise _not_here()
    return bytes(found.content)


def is_here(digest: str) -> bool:
    return Attachment.objects.filter(sha256=digest).exists()


def state(options: Options, sender: UUID) -> dict[str, Any]:
    """As rows hold them. Their files are stored for now, so that the result can be ordered with."""
    for file in options.files().values():
        store(file, sender)
    return options.stated()


def store(file: Attached, sender: UUID) -> str:
    """`sender` is an organisation or a peer."""
    now = timezone.now()
    new = {"content": file.content, "sender": sender, "wanted_at": now}
    row, is_new = Attachment.objects.defer("content").get_or_create(new, sha256=file.sha256)
    unused = Attachment.objects.filter(is_kept=False)
    if is_new:
        surplus = unused.filter(sender=sender).order_by("-wanted_at").values_list("pk", flat=True)[MOST_UNUSED:]
        unused.filter(pk__in=[*surplus]).delete()
    elif not row.is_kept and row.wanted_at < now - _NOTED_EVERY:
        unused.filter(pk=row.pk).update(wanted_at=now)
    return file.sha256


def keep(product: str, options: Mapping[str, Any]) -> None:
    """For good. Call it in the transaction that saves the options, since only an unkept file is ever deleted."""
    for digest in digests(product, options).values():
        if not Attachment.objects.filter(sha256=digest).update(is_kept=True):
            raise _not_here()


def delete_unused_attachments() -> None:
    Attachment.objects.filter(is_kept=False, wanted_at__lt=timezone.now() - UNUSED_FOR).delete()


@lru_cache(maxsize=_REMEMBERED)
def _memory(asked: str) -> list[Options]:
    """Empty until its caller fills it."""
    return []


def _not_here() -> InputError:
    return InputError("This file was never sent here, or is no longer kept. Send the file itself again.", "options")
