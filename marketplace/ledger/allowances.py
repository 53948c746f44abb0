"""Pacing a ledger: an equal allowance for each version of a data set, so that early buyers cannot use up later ones.

Later versions' allowances are held back, as a share is by hand. The newest version's is kept for orders of that
version. What it leaves is anyone's once the next version comes. Whoever changes an allowance has locked its ledger.
"""

from decimal import ROUND_FLOOR, Decimal
from uuid import UUID

from marketplace.accounts import action_log
from marketplace.core.errors import Conflict
from marketplace.ledger.models import Allowance, Ledger
from mechanisms.errors import InputError
from mechanisms.privacy.budget import MIN_EPSILON, Terms
from mechanisms.wording import counted

MAX_VERSIONS = 10_000


def open_units(ledger: Ledger, own: UUID | None = None) -> int:
    """What is free, less what is kept for newest versions other than that of the allowance `own`. It may be below 0."""
    kept = sum(_left_of(each) for each in current(ledger) if each.pk != own)
    return ledger.cap_units - ledger.spent_units - ledger.held_units - ledger.reserved_units - kept


def current(ledger: Ledger) -> list[Allowance]:
    return list(ledger.allowances.filter(is_current=True)) if ledger.is_paced else []


def even_epsilon(terms: Terms, units: int, versions: int, taken: int = 0) -> Decimal:
    """What each version can have of `units`, or 0. The first has had `taken` already."""
    each = (units + taken) // versions
    return _rounded(terms.largest_epsilon(min(each, units // (versions - 1)) if versions > 1 else each))


def plan(ledger: Ledger, standing: Allowance | None, versions: int, epsilon: Decimal | None = None) -> Decimal:
    """The ε of each of `versions`, the newest included, if they took the place of the `standing` plan."""
    if not 1 <= versions <= MAX_VERSIONS:
        raise InputError(f"versions must be from 1 to {MAX_VERSIONS:,}, with the newest counted as one.", "versions")
    units = max(0, open_units(ledger, standing.pk) + standing.later_units if standing else open_units(ledger))
    taken, wanted = _taken_of(standing) if standing else 0, epsilon or MIN_EPSILON
    most, cost = even_epsilon(ledger.terms, units, versions, taken), ledger.terms.cost(wanted).units
    if (versions - 1) * cost + max(0, cost - taken) <= units:
        return epsilon or most
    cause = (
        f"The budget cannot last {counted(versions, 'version')} at ε = {wanted.normalize():f} each"
        f"{'' if epsilon else ', which is the smallest order'}. Only {units / ledger.cap_units:.1%} of it is neither "
        "spent, held by orders nor held back for something else."
    )
    if not (served := (units + min(taken, cost)) // cost):
        way_out = f"Choose ε = {most.normalize():f} or less" if most else "Free what is held back"
    else:
        way_out = f"Plan at most {counted(served, 'version')}" + (f", choose ε = {most.normalize():f}" if most else "")
    raise Conflict(f"{cause} {way_out}, or ask an admin to raise the cap.")


def keep(allowance: Allowance) -> None:
    """Save it, and hold back what the ledger's plans now need."""
    allowance.save()
    ledger = allowance.ledger
    plans = list(ledger.allowances.filter(is_current=True))
    ledger.set_paced_units(sum(each.later_units for each in plans))
    ledger.is_paced = bool(plans)
    ledger.save(update_fields=["reserved_units", "paced_units", "is_paced"])


def end(allowance: Allowance) -> None:
    allowance.is_current = False
    keep(allowance)


def shrunk(ledger: Ledger) -> dict[Allowance, Decimal]:
    """The lower ε of each plan, if they no longer fit together. All shrink alike, and 0 ends one."""
    if not ledger.is_paced or (lacking := -open_units(ledger)) <= 0:
        return {}
    plans = current(ledger)
    if not (needed := sum(each.later_units + _left_of(each) for each in plans)):
        return {}
    room = max(0, needed - lacking)
    return {each: _rounded(ledger.terms.largest_epsilon(each.units * room // needed)) for each in plans}


def refit(ledger: Ledger) -> None:
    """After a cap was lowered, or lost charges were put back."""
    for allowance, epsilon in shrunk(ledger).items():
        change = f"from {allowance.epsilon.normalize():f} to {epsilon.normalize():f}"
        action_log.record(None, f"lowered each version's ε {change}, to fit what is left", ledger)
        allowance.epsilon, allowance.is_current = epsilon, bool(epsilon)
        keep(allowance)


def _left_of(allowance: Allowance) -> int:
    return max(0, allowance.units - _taken_of(allowance))


def _taken_of(allowance: Allowance) -> int:
    return allowance.ledger.units_taken(allowance=allowance.pk)


def _rounded(epsilon: Decimal) -> Decimal:
    """Down to two digits, as a person would type it."""
    return epsilon.quantize(max(Decimal(10) ** (epsilon.adjusted() - 1), MIN_EPSILON), ROUND_FLOOR)
