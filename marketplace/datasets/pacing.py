"""Making a data set's budget last for a number of versions. `ledger/allowances.py` has the arithmetic."""

from decimal import Decimal

from django.db import transaction

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset, Pace, Upload, Version
from marketplace.ledger import allowances, receipts
from marketplace.ledger.models import Allowance
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.wording import counted


def preview(by: User, dataset: Dataset, versions: int, epsilon: object = None) -> Pace:
    """Without `epsilon`, the versions share all that is left."""
    require_provider_of(by, dataset.provider_id)
    if dataset.latest_id is None or dataset.status == Dataset.Status.WITHDRAWN:
        raise Conflict("Only a listed or paused data set can be paced.")
    wanted = None if epsilon is None else parse_epsilon(epsilon)
    return _planned(dataset, versions, wanted)


@transaction.atomic
def set_pace(by: User, dataset: Dataset, versions: int, epsilon: object = None) -> Pace:
    _lock(dataset)
    pace = preview(by, dataset, versions, epsilon)
    receipts.require_up_to_date(dataset.ledger_id)
    _begin(by, dataset, pace)
    return pace


@transaction.atomic
def clear(by: User, dataset: Dataset) -> None:
    """What later versions would have had is free for any order."""
    require_provider_of(by, dataset.provider_id)
    if stop(dataset):
        action_log.record(by, "stopped pacing a budget", dataset)


def stop(dataset: Dataset) -> bool:
    """In a transaction. False if it was not paced."""
    _lock(dataset)
    if allowance := dataset.current_allowance:
        allowances.end(allowance)
    return allowance is not None


def follow(upload: Upload, dataset: Dataset, version: Version) -> list[str]:
    """In the transaction that publishes a version. Gives notes for its provider."""
    _lock(dataset)
    if upload.versions_planned:
        try:
            pace = _planned(dataset, upload.versions_planned, None)
        except Conflict as refusal:
            return [f"The budget is not paced. {refusal}"]
        _begin(upload.by, dataset, pace)
        return []
    if not (last := dataset.current_allowance):
        return []
    if upload.mode == Upload.Mode.WIDEN:
        _give(dataset, version, last)
        return []
    allowances.end(last)
    if not last.later_versions:
        return ["This version is beyond those that the budget was paced for. It shares what they left."]
    following = Allowance(ledger=dataset.ledger, epsilon=last.epsilon, later_versions=last.later_versions - 1)
    _give(dataset, version, following)
    return []


def _planned(dataset: Dataset, versions: int, epsilon: Decimal | None) -> Pace:
    each = allowances.plan(dataset.ledger, dataset.current_allowance, versions, epsilon)
    return Pace(versions, each, min(each, dataset.max_order_epsilon))


def _begin(by: User, dataset: Dataset, pace: Pace) -> None:
    """A standing allowance stays, so that what the newest version has had of it still counts."""
    allowance = dataset.current_allowance or Allowance(ledger=dataset.ledger)
    allowance.epsilon, allowance.later_versions = pace.epsilon, pace.later_versions
    assert dataset.latest
    _give(dataset, dataset.latest, allowance)
    plan = f"{counted(pace.versions, 'version')} at ε {pace.epsilon.normalize():f} each"
    action_log.record(by, f"paced a budget for {plan}", dataset)


def _give(dataset: Dataset, version: Version, allowance: Allowance) -> None:
    allowances.keep(allowance)
    dataset.allowance = version.allowance = allowance
    dataset.save(update_fields=["allowance"])
    version.save(update_fields=["allowance"])


def _lock(dataset: Dataset) -> None:
    dataset.lock()
    dataset.ledger.lock()
    if dataset.allowance:
        dataset.allowance.ledger = dataset.ledger
