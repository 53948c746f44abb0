"""Choosing who may buy from a data set, and whether they must say why. `Kind.open` holds every order to it."""

import re
from collections.abc import Sequence
from contextlib import suppress

from django.db import transaction

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.accounts.roles import require_provider_of
from marketplace.core.errors import Conflict
from marketplace.datasets.guards import entry_for, stop_on_buyer
from marketplace.datasets.models import Admission, Dataset
from marketplace.federation.peers.models import Peer
from marketplace.orders.models import Order
from marketplace.orders.services import withdraw
from mechanisms.errors import InputError

MAX_BUYERS = 500
_AT_A_PEER = re.compile(r"(?P<name>.{0,200}) ?\((?P<id>[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12})\) at (?P<peer>.+)")


def admission_of(user: User, dataset: Dataset) -> dict[str, object]:
    """In the form that `change` takes."""
    require_provider_of(user, dataset.provider_id)
    admission = Admission.objects.filter(dataset=dataset).first() or Admission()
    buyers = [*map(entry_for, admission.buyers.select_related("peer"))] if admission.is_restricted else None
    return {"requires_purpose": admission.requires_purpose, "allowed_buyers": buyers}


def change(by: User, dataset: Dataset, requires_purpose: bool, allowed_buyers: Sequence[str] | None) -> None:
    """With None, any organisation may buy. Orders of others that have not begun are rejected."""
    require_provider_of(by, dataset.provider_id)
    if len(allowed_buyers or ()) > MAX_BUYERS:
        raise InputError(f"A list can name at most {MAX_BUYERS} organisations.", "allowed_buyers")
    with transaction.atomic():
        buyers = [_named(entry.strip()) for entry in allowed_buyers or ()]
        dataset.lock()
        before = admission_of(by, dataset)
        rules = {"requires_purpose": requires_purpose, "is_restricted": allowed_buyers is not None}
        Admission.objects.update_or_create(rules, dataset=dataset)[0].buyers.set(buyers)
        if dataset.latest_id and (after := admission_of(by, dataset)) != before:
            action_log.record(by, "changed who may buy", dataset, _in_words(after))
    _reject_shut_out(dataset)


def _named(entry: str) -> Organisation:
    """A peer states its buyers' names, so only an id tells them apart: the last, since a name may hold one."""
    if "\0" not in entry:
        if local := Organisation.objects.filter(peer=None, is_approved=True, name=entry).first():
            return local
        if (given := _AT_A_PEER.fullmatch(entry)) and (peer := _peer_named(given["peer"])):
            name = {"name": given["name"].strip() or "An organisation"}
            return Organisation.objects.get_or_create(name, peer=peer, remote_id=given["id"])[0]
    raise InputError(
        f'No organisation is called "{entry[:300]}". Check the spelling, or ask the buyer for the entry that '
        "Stoa shows them when it refuses their quote.",
        "allowed_buyers",
    )


def _peer_named(name: str) -> Peer | None:
    return Peer.objects.filter(name=name).order_by("-created_at").first()


def _in_words(admission: dict[str, object]) -> str:
    buyers = admission["allowed_buyers"]
    who = ("; ".join(buyers) or "none") if isinstance(buyers, list) else "any organisation"
    return f"Buyers: {who}. A purpose is {'required' if admission['requires_purpose'] else 'optional'}."


def _reject_shut_out(dataset: Dataset) -> None:
    """After a crash here, such an order can still be neither approved nor run."""
    for order in dataset.orders.filter(status__in=Order.NOT_BEGUN):
        if refusal := stop_on_buyer(order.buyer, dataset):
            with suppress(Conflict):  # it has begun or ended since
                withdraw(order.joint or order, Order.Status.REJECTED, str(refusal))
