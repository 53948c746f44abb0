"""Opening a ledger and changing its cap."""

from decimal import Decimal

from django.db import transaction

from marketplace.accounts.models import User
from marketplace.accounts.roles import require_admin, require_provider, require_provider_of
from marketplace.errors import Conflict, validate
from marketplace.ledger.models import CapRequest, Ceilings, Entry, Ledger
from mechanisms.errors import InputError
from mechanisms.privacy.budget import DEFAULT_DELTA, Terms, parse_epsilon


def ceilings() -> Ceilings:
    return Ceilings.objects.order_by("created_at").last() or Ceilings()


def set_ceilings(by: User, epsilon: object, delta: object) -> Ceilings:
    require_admin(by)
    return Ceilings.objects.create(epsilon=parse_epsilon(epsilon), delta=_parse_delta(delta), by=by)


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
    ledger = Ledger(owner=owner, delta=terms.delta, highest_epsilon_cap=epsilon)
    _record_cap(ledger, epsilon, "Ledger opened", by)
    return ledger


@transaction.atomic
def change_cap(by: User, ledger: Ledger, epsilon_cap: object, reason: str = "") -> CapRequest | None:
    """Lower the cap now, or ask the admins to raise it. Either withdraws an earlier request."""
    require_provider_of(by, ledger.owner_id)
    epsilon = parse_epsilon(epsilon_cap, "epsilon_cap")
    request = CapRequest(ledger=ledger, epsilon_cap=epsilon, reason=reason, requested_by=by)
    validate(request)
    _lock(ledger)
    ledger.cap_requests.filter(status=CapRequest.Status.PENDING).update(status=CapRequest.Status.WITHDRAWN)
    if epsilon > ledger.epsilon_cap:
        request.save()
        return request
    if epsilon < ledger.epsilon_cap:
        _record_cap(ledger, epsilon, "Cap lowered", by)
    return None


@transaction.atomic
def consent(by: User, request: CapRequest) -> None:
    _decide(by, request, CapRequest.Status.CONSENTED)
    _record_cap(request.ledger, request.epsilon_cap, "Cap raised", request.requested_by, consented_by=by)


@transaction.atomic
def decline(by: User, request: CapRequest) -> None:
    _decide(by, request, CapRequest.Status.DECLINED)


def _decide(by: User, request: CapRequest, status: CapRequest.Status) -> None:
    require_admin(by)
    _lock(request.ledger)
    if not CapRequest.objects.filter(pk=request.pk, status=CapRequest.Status.PENDING).update(
        status=status, decided_by=by
    ):
        raise Conflict("This request was already decided or withdrawn.")
    request.refresh_from_db(fields=["status", "decided_by"])


def _lock(ledger: Ledger) -> None:
    ledger.refresh_from_db(from_queryset=Ledger.objects.select_for_update(no_key=True))


def _record_cap(ledger: Ledger, epsilon: Decimal, purpose: str, by: User, consented_by: User | None = None) -> None:
    ledger.epsilon_cap = epsilon
    ledger.highest_epsilon_cap = max(ledger.highest_epsilon_cap, epsilon)
    ledger.cap_units = ledger.terms.cost(epsilon).units
    ledger.save()
    ledger.entries.create(
        kind=Entry.Kind.CAP, units=ledger.cap_units, epsilon=epsilon, purpose=purpose, by=by, consented_by=consented_by
    )


def _parse_delta(given: object) -> float:
    try:
        delta = float(str(given))
    except ValueError:
        raise InputError("delta must be a number, such as 1e-9 or 0.", "delta") from None
    return Terms(delta).delta
