"""Retiring releases with their measurements, so that nothing more is sold from them. Buyers keep what they bought."""

from collections.abc import Iterable
from functools import partial

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log
from marketplace.accounts.models import User
from marketplace.accounts.roles import require_provider_of
from marketplace.core.errors import Conflict
from marketplace.datasets.models import Dataset
from marketplace.ledger import receipts, spending
from marketplace.orders.models import Release, Retirement, Stage
from marketplace.orders.services import reject_unfounded


def goes_with(release: Release) -> QuerySet[Release]:
    """Itself, and every release that shares a measurement with it."""
    shared = Release.objects.filter(stage__root=release.stage.root_id) if release.stage else None
    return (Release.objects.filter(pk=release.pk) if shared is None else shared).select_related("version")


@transaction.atomic
def retire(by: User, release: Release) -> None:
    """A second call changes nothing."""
    require_provider_of(by, release.dataset.provider_id)
    if release.source_id or release.origin != Release.Origin.LOCAL:
        raise Conflict("Only a release that was measured from your data set alone can be retired.")
    spending.lock(release.dataset.ledger_id)
    if not release.is_retired:
        stage = release.stage
        _record(release.dataset, [Retirement(root_id=stage.root_id) if stage else Retirement(release=release)])
        action_log.record(by, "retired a release and its measurements", release.dataset, str(release.pk))


def retire_everything(dataset: Dataset) -> None:
    """All that has read its rows, or is reading them. Call it in the transaction that changes those rows."""
    spending.lock(dataset.ledger_id)
    roots = Stage.objects.filter(version__dataset=dataset, parent=None, retirement=None)
    read = roots.filter(status__in=[Stage.Status.MEASURING, Stage.Status.KEPT])
    unstaged = dataset.releases.filter(stage=None, charge__isnull=False, retirement=None)
    _record(dataset, [*(Retirement(root=root) for root in read), *(Retirement(release=each) for each in unstaged)])


def retire_again(receipt: receipts.Receipt) -> None:
    """After a restore. The database may have lost what was retired too, or have retired it since."""
    which = {"pk": receipt.retired, "retirement": None}
    root, release = Stage.objects.filter(**which).first(), Release.objects.filter(**which).first()
    Retirement.objects.create(id=receipt.id, dataset_id=str(receipt.dataset), root=root, release=release)


def keep_receipt(retirement: Retirement) -> None:
    facts = {"dataset": retirement.dataset_id, "retired": retirement.root_id or retirement.release_id}
    receipts.keep(retirement.dataset.ledger, kind="retirement", id=retirement.pk, at=retirement.created_at, **facts)


def _record(dataset: Dataset, retirements: Iterable[Retirement]) -> None:
    for retirement in retirements:
        retirement.dataset = dataset
        retirement.save(force_insert=True)
        transaction.on_commit(partial(keep_receipt, retirement), robust=True)
    transaction.on_commit(reject_unfounded, robust=True)
