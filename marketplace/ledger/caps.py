"""Opening a ledger and changing its cap."""

from contextlib import suppress
from decimal import Decimal, InvalidOperation

from django.db import transaction
from django.urls import reverse

from marketplace.accounts import action_log, mail
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin, require_provider, require_provider_of
from marketplace.core.errors import Conflict, validate
from marketplace.ledger import allowances, receipts
from marketplace.ledger.models import CapRequest, Ceilings, Entry, Ledger
from mechanisms.errors import InputError
from mechanisms.privacy.budget import DEFAULT_DELTA, Terms, parse_epsilon

RESTORED = "Cap put back after a restore"
_DECIDED = "This request was already decided or withdrawn."


def ceilings() -> Ceilings:
    return Ceilings.objects.order_by("created_at").last() or Ceilings()


@transaction.atomic
def set_ceilings(by: User, epsilon: object, delta: object) -> Ceilings:
    require_admin(by)
    before = ceilings()
    most = Ceilings.objects.create(epsilon=parse_epsilon(epsilon), delta=_parse_delta(delta), by=by)
    action_log.record(by, f"changed the ceilings from {before} to {most}", most)
    return most


@transaction.atomic
def open_ledger(by: User, epsilon_cap: object, delta: object = None) -> Ledger:
    owner = require_provider(by)
    most = ceilings()
    epsilon = parse_epsilon(epsilon_cap, "epsilon_cap")
    terms = Terms(min(DEFAULT_DELTA, most.delta) if delta is None else _parse_delta(delta))
    if epsilon > most.epsilon:
        message = f"epsilon_cap is above this market's ceiling. Choose {most.epsilon.normalize():f} or less."
        raise InputError(message, "epsilon_cap")
    if terms.delta > most.delta:
        raise InputError(f"delta is above this market's ceiling. Choose {most.delta:g} or less.", "delta")
    receipts.require_no_lost_ledger(owner.pk)
    ledger = Ledger(owner=owner, delta=terms.delta, highest_epsilon_cap=epsilon)
    _record_cap(ledger, epsilon, "Ledger opened", by)
    return ledger


@transaction.atomic
def lower_or_ask(by: User, ledger: Ledger, epsilon_cap: object, reason: str) -> CapRequest | None:
    require_provider_of(by, ledger.owner_id)
    epsilon = parse_epsilon(epsilon_cap, "epsilon_cap")
    request = CapRequest(ledger=ledger, epsilon_cap=epsilon, reason=reason, requested_by=by)
    validate(request)
    ledger.lock()
    ledger.cap_requests.filter(status=CapRequest.Status.PENDING).update(status=CapRequest.Status.WITHDRAWN)
    if epsilon > ledger.epsilon_cap:
        request.save()
        _audit(by, "asked to raise a cap", ledger, epsilon, reason)
        return request
    if epsilon < ledger.epsilon_cap:
        _audit(by, "lowered a cap", ledger, epsilon, reason)
        _record_cap(ledger, epsilon, "Cap lowered", by)
        allowances.refit(ledger)
    return None


@transaction.atomic
def hold_back(by: User, ledger: Ledger, share: object) -> None:
    """Keep a share of the cap from all new orders, until the provider frees it for a later version."""
    require_provider_of(by, ledger.owner_id)
    ledger.lock()
    before, units = ledger.units_held_by_hand, int(ledger.cap_units * _parse_share(share))
    room = max(0, allowances.open_units(ledger) + before)
    if units > max(before, room):
        taken = "spent, held by orders nor paced" if ledger.is_paced else "spent nor held by orders"
        percent = room * 10_000 // ledger.cap_units / 100
        raise Conflict(f"Only {percent:g}% of the budget is neither {taken}. Hold back no more.")
    ledger.reserved_units = ledger.paced_units + units
    ledger.save(update_fields=["reserved_units"])
    if ledger.spent_units:  # until then it holds only drafts
        shares = f"from {before / ledger.cap_units:.1%} to {units / ledger.cap_units:.1%}"
        action_log.record(by, f"changed the share held back for later versions {shares}", ledger)


def require_undecided(by: User, request: CapRequest) -> None:
    require_admin(by)
    if request.status != CapRequest.Status.PENDING:
        raise Conflict(_DECIDED)


@transaction.atomic
def consent(by: User, request: CapRequest) -> None:
    _decide(by, request, CapRequest.Status.CONSENTED)
    _audit(by, "consented to raise a cap", request.ledger, request.epsilon_cap)
    _record_cap(request.ledger, request.epsilon_cap, "Cap raised", request.requested_by, consented_by=by)


@transaction.atomic
def decline(by: User, request: CapRequest) -> None:
    _decide(by, request, CapRequest.Status.DECLINED)
    _audit(by, "declined to raise a cap", request.ledger, request.epsilon_cap)


def restore(ledger: Ledger, lost: list[receipts.Receipt]) -> None:
    """The guarantee takes in every lost cap and all that was spent. A lowered cap returns; a raised one does not."""
    standing = [cap for cap in (ledger.epsilon_cap, *(receipt.epsilon for receipt in lost[-1:])) if cap]
    for receipt in lost:
        _record_cap(ledger, receipt.epsilon, RESTORED, None, id=receipt.id)
    if not ledger.highest_epsilon_cap or ledger.spent_units > ledger.terms.cost(ledger.highest_epsilon_cap).units:
        _record_cap(ledger, ledger.terms.epsilon_spent(max(ledger.spent_units, 1)), RESTORED, None)
    if standing and min(standing) != ledger.epsilon_cap:
        _record_cap(ledger, min(standing), RESTORED, None)
    allowances.refit(ledger)


def _decide(by: User, request: CapRequest, status: CapRequest.Status) -> None:
    require_admin(by)
    request.ledger.lock()
    pending = CapRequest.objects.filter(pk=request.pk, status=CapRequest.Status.PENDING)
    if not pending.update(status=status, decided_by=by):
        raise Conflict(_DECIDED)
    request.refresh_from_db(fields=["status", "decided_by"])
    _tell_of(request)


def _audit(by: User, action: str, ledger: Ledger, epsilon: Decimal, reason: str = "") -> None:
    """Call it before the cap changes.

    A ledger that has spent nothing holds only drafts. An admin knows of one only by being asked to raise it.
    """
    if ledger.spent_units or by.is_admin:
        change = f"from ε {ledger.epsilon_cap.normalize():f} to {epsilon.normalize():f}"
        action_log.record(by, f"{action} {change}", ledger, reason)


def _record_cap(ledger: Ledger, epsilon: Decimal, purpose: str, by: User | None, **more: object) -> None:
    ledger.set_cap(epsilon)
    ledger.save()
    entry = ledger.entries.create(
        kind=Entry.Kind.CAP, units=ledger.cap_units, epsilon=epsilon, purpose=purpose, by=by, **more
    )
    transaction.on_commit(lambda: receipts.keep_entry(entry), robust=True)


def _parse_share(given: object) -> Decimal:
    with suppress(InvalidOperation):
        if 0 <= (share := round(Decimal(str(given)), 6)) <= 1:
            return share
    raise InputError("share must be from 0 to 1, such as 0.25.", "share")


def _parse_delta(given: object) -> float:
    try:
        delta = float(str(given))
    except ValueError:
        raise InputError("delta must be a number, such as 1e-9 or 0.", "delta") from None
    return Terms(delta).delta


def _tell_of(request: CapRequest) -> None:
    """Call it before the cap changes."""
    ledger, is_raised = request.ledger, request.status == CapRequest.Status.CONSENTED
    subject = "Your cap is raised" if is_raised else "Your request to raise a cap was declined"
    caps = {"before": f"{ledger.epsilon_cap.normalize():f}", "asked": f"{request.epsilon_cap.normalize():f}"}
    facts = {"is_raised": is_raised, "datasets": [dataset.title for dataset in ledger.listed_datasets], **caps}
    path = reverse("portal:ledger", args=[ledger.pk])
    mail.tell_each(mail.providers_of(ledger.owner), subject, "cap_decided", path, **facts)
