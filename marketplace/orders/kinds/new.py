from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from marketplace.accounts.models import Organisation
from marketplace.datasets import ground, raw
from marketplace.datasets.models import Dataset, Version
from marketplace.jobs import tentative
from marketplace.jobs.models import Job
from marketplace.jobs.resuming import resume
from marketplace.ledger import receipts
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.receipts import LedgerBehind
from marketplace.orders import alike, attachments, forecasts
from marketplace.orders.endings import CAP_LOWERED, NO_ROOM_TO_PAY, RESTORED, WITHDRAWN, Status
from marketplace.orders.files import fetched, identity_of
from marketplace.orders.free_work import limit_free_work
from marketplace.orders.kinds.base import Kind
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Goods, Order, Release
from marketplace.orders.outgrown import unpaid
from marketplace.orders.quotes import OrderRequest, Quote, find, find_listing
from marketplace.orders.reuse import footing, holding, replaying
from marketplace.orders.reuse.planning import Question
from mechanisms.errors import InputError
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.privacy.journal import Journal, OutdatedError
from mechanisms.privacy.mapping import Mapper
from mechanisms.products.registry import find_product
from mechanisms.products.suitability import require_suited
from mechanisms.releases.deriving import reissue_release
from mechanisms.releases.running import release_stages

_SMALL_BYTES = 2**20  # more delivers more orders at once, and keeps a web thread longer


@register
class New(Kind):
    """Measures what earlier orders have not, and is charged to the ledger for that before the first read."""

    name, title, is_usual = Order.Kind.NEW, "New release", True
    chosen_by: str | None = "dataset"
    takes = ("version", "product", "epsilon", "options", "fresh")
    measures = holds_budget = True

    def quote(self, buyer: Organisation, request: OrderRequest) -> Quote:
        if request.dataset is None:
            cause = "Give a dataset to order from, a release to buy, or a from_release to derive from."
            raise InputError(cause, "dataset")
        dataset = find_listing("dataset", request.dataset)
        version = _version_on_sale(dataset, request.version)
        product = find_product(request.product or "")
        epsilon = parse_epsilon(request.epsilon)
        schema, budget, people = forecasts.public_facts([version], epsilon)
        require_suited(product, schema)
        options = attachments.parse(product, request.options or {}, schema)
        product.check_order(schema, budget, people, options)
        chosen, fresh = attachments.state(options, buyer.peer_id or buyer.pk), bool(request.fresh)
        outlook = Question(version, product, options, fresh).outlook(epsilon, buyer)
        return Quote(
            kind=self.name,
            buyer=buyer,
            dataset=dataset,
            version=version,
            product=product.name,
            options=chosen,
            epsilon=epsilon,
            price=dataset.price(epsilon),
            licence=dataset.licence,
            needs_approval=dataset.approval == Dataset.Approval.MANUAL,
            expected_error=forecasts.of_order(product, options, [version], epsilon, outlook.worth.units),
            room=outlook.room,
            charge=outlook.charge,
            worth_units=outlook.worth.units,
            fits=outlook.fits,
            fresh=fresh,
        )

    def existing(self, offered: Quote) -> list[Goods]:
        return alike.releases_that_would_do(offered.version, offered.product, offered.options, offered.epsilon)

    def earlier(self, offered: Quote) -> list[Order]:
        of_its_days = alike.orders_of_earlier_versions(offered.buyer, offered.version, offered.product, offered.options)
        return [*super().earlier(offered), *of_its_days]

    def hold(self, order: Order, offered: Quote) -> None:
        if self.holds_budget:
            self.hold_budget(order)
        super().hold(order, offered)

    def hold_budget(self, order: Order) -> None:
        holding.hold(order)
        if not (order.budget_hold or order.price):
            limit_free_work(order)

    def is_small_copy(self, order: Order) -> bool:
        if order.budget_hold or not order.stage or not (earlier := Question.of(order).release_to_reissue(order.stage)):
            return False
        is_same = earlier.options == order.options and earlier.has_current_ground
        return is_same and sum(file.size for file in earlier.files.all()) <= _SMALL_BYTES

    def prepare(self, order: Order) -> None:
        with suppress(InputError):  # `clear_to_run` gives the cause
            if attachments.digests(order.product, order.options):
                _check_again(order)  # a file is slow to check only once, and `begin` holds the ledger's lock
            replaying.rehearse(order)

    def begin(self, order: Order) -> None:
        holding.lock_ledger(order)
        order.reread()
        if order.status == Order.Status.QUEUED and not footing.why_lost(order):
            footing.await_turn(order)
        super().begin(order)

    def clear_to_run(self, order: Order) -> str:
        if order.dataset.status == Dataset.Status.WITHDRAWN:
            return WITHDRAWN
        return super().clear_to_run(order) or _charge(order)

    def make(self, job: Job, order: Order, release: Release, out: Path) -> None:
        question, guarantee, identity = Question.of(order), replaying.guarantee_of(order), identity_of(release)
        product, options = question.product, question.options

        def run(mapper: Mapper, journal: Journal | None) -> None:
            stages, land = replaying.stages_of(order, journal), ground.current(order.dataset)
            try:
                release_stages(product, options, mapper, guarantee, stages, out, identity, ground=land)
            except OutdatedError:
                replaying.mark_outdated(order)
                raise

        if charge := release.charge:
            journal = DatabaseJournal(charge, is_complete=_was_published(order))
            mapper = raw.mapper(order.version.schema, order.version.partitions, job, charge)
            resume(job, journal, partial(run, mapper, journal))
        elif order.stage and (earlier := question.release_to_reissue(order.stage)):
            new_ground = None if earlier.has_current_ground else ground.current(order.dataset)
            with fetched(earlier) as source:
                reissue_release(product, options, source, guarantee, order.seed, out, identity, new_ground)
        else:
            run(replaying.without_rows(order), None)

    def deliver(self, order: Order, release: Release | None, before: Sequence[Status] = (Status.RUNNING,)) -> None:
        super().deliver(order, release, before)
        if order.stage and order.budget_hold:
            holding.keep(order, replaying.code_digest())
            footing.wake_followers(order)


def _version_on_sale(dataset: Dataset, number: int | None) -> Version:
    if number is None and dataset.latest and dataset.latest.on_sale:
        dataset.latest.dataset = dataset
        return dataset.latest
    return find("version", dataset.versions.filter(on_sale=True), number=number)


def _was_published(order: Order) -> bool:
    """A restored database may not know it."""
    return tentative.has_kept_files(f"releases/{order.pk}")


def _check_again(order: Order) -> None:
    """An upgrade may have come after the quote."""
    question = Question.of(order)
    question.product.check_order(*forecasts.public_facts([order.version], order.epsilon), question.options)


def _charge(order: Order) -> str:
    try:
        _check_again(order)
        receipts.require_up_to_date(order.dataset.ledger_id)  # even with nothing to pay, as a retirement may be lost
        if cause := footing.why_lost(order) or next(ground.problems(order.dataset), ""):
            return cause
        if unpaid(order) and _was_published(order):  # it shared another's charge then, and could draw nothing now
            return RESTORED
        if not holding.take_over(order):
            return NO_ROOM_TO_PAY
        return "" if holding.charge(order) else CAP_LOWERED
    except (InputError, LedgerBehind) as refusal:
        return str(refusal)
