"""An order's life, from its quote to its audit. Each kind overrides the steps in which it differs."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from marketplace.accounts import action_log
from marketplace.accounts.models import Organisation, User
from marketplace.billing import services as billing
from marketplace.billing.models import Transfer
from marketplace.billing.money import to_cents
from marketplace.datasets.guards import require_unstopped, stop_on
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.models import Entry
from marketplace.orders import alike, attachments, endings, mail, purposes
from marketplace.orders.draws import Draw, draw_for
from marketplace.orders.endings import Status, end_of
from marketplace.orders.models import Goods, Order, Release
from marketplace.orders.quotes import OrderRequest, Quote

_AS_QUOTED = ("kind", "buyer", "dataset", "version", "product", "options", "epsilon", "licence", "source", "fresh")
_BUDGET_ENDS: dict[str, list[str | None]] = {
    Status.AWAITING_APPROVAL: [None],
    Status.QUEUED: [None],
    Status.RUNNING: [Entry.Kind.CHARGE],
    Status.DELIVERED: [Entry.Kind.CHARGE],
    Status.FAILED: [Entry.Kind.CHARGE, Entry.Kind.FREE],
}
_MONEY_ENDS: dict[str, str] = {Status.DELIVERED: Transfer.Kind.PAYMENT, Status.FAILED: Transfer.Kind.REFUND}


class Kind:
    name: Order.Kind
    title: str
    is_usual = False
    """Lists of orders name only the other kinds."""
    chosen_by: str | None = None
    """The field of a request that asks for this kind."""
    takes: tuple[str, ...] = ()
    """The other fields that such a request may have."""
    measures = False
    """Whether its ε is spent for it, here or elsewhere."""
    holds_budget = False
    has_parts = False
    is_part = False
    origin = Release.Origin.LOCAL
    why_no_decision = ""
    why_no_cancelling = ""

    def parts(self, order: Order) -> list[Order]:
        return []

    # Quoting

    def quote(self, buyer: Organisation, request: OrderRequest) -> Quote:
        """From this node's records and public facts alone."""
        raise NotImplementedError

    def confirm(self, offered: Quote) -> Quote:
        """On the terms of whoever fills it. Never called in a transaction, since it may ask another node."""
        return offered

    def existing(self, offered: Quote) -> list[Goods]:
        return []

    def earlier(self, offered: Quote) -> list[Order]:
        return alike.orders_for(offered.buyer, offered.versions, offered.product, offered.options)

    def draw(self, offered: Quote) -> Draw | None:
        return draw_for(offered.buyer, offered.versions, offered.product, offered.options, offered.epsilon)

    # Holding

    def already_filled(self, offered: Quote) -> Order | None:
        """An order to answer with, in place of a new one."""
        return None

    @transaction.atomic
    def open(self, by: User | None, offered: Quote, **more: object) -> Order:
        """Every order begins here, whatever its kind and whichever node it comes from."""
        for dataset in offered.datasets:
            require_unstopped(offered.buyer, dataset)
        purposes.require(offered)
        quoted = {name: getattr(offered, name) for name in (*_AS_QUOTED, "purpose")} | more
        order = Order(placed_by=by, price_cents=to_cents(offered.price), expires_at=self.approval_deadline(), **quoted)
        self.hold(order, offered)
        attachments.keep(order.product, order.options)
        order.save()
        if not order.joint:
            goods = f"{order.product} at ε {order.epsilon.normalize():f} for {order.price:,} credits"
            action_log.record(by, "placed an order", order, f"{order.buyer}: {goods}{purposes.clause(order.purpose)}")
        self.submit(order, offered)
        return order

    def approval_deadline(self) -> datetime | None:
        return timezone.now() + timedelta(days=settings.STOA_APPROVAL_DAYS)

    def hold(self, order: Order, offered: Quote) -> None:
        """Before the order is saved. It may refuse."""
        if order.price:
            order.money_hold = billing.hold(order.buyer, order.price, order.memo)

    # Starting

    def submit(self, order: Order, offered: Quote) -> None:
        if offered.needs_approval:
            mail.ask_provider(order)
        else:
            self.approve(order, None)

    def dispatch(self, order: Order) -> None:
        """Once it is placed and committed. A chore must make up for a crash before this."""

    def follow(self, order: Order) -> None:
        """One of its parts has changed."""

    def approve(self, order: Order, by: User | None) -> None:
        order.advance([Status.AWAITING_APPROVAL], Status.QUEUED, decided_by=by)
        self.start(order)

    def is_small_copy(self, order: Order) -> bool:
        """Whether filling it takes less than calling a worker would."""
        return False

    def start(self, order: Order) -> None:
        jobs.enqueue(Job.Task.RELEASE, order.pk, order.buyer)

    def prepare(self, order: Order) -> None:
        """In a worker, before `begin` and outside its transaction."""

    def begin(self, order: Order) -> None:
        """In a worker's transaction, before the first read."""
        order.advance([Status.QUEUED], Status.RUNNING)
        if refusal := self.clear_to_run(order):
            endings.end(order, [Status.RUNNING], Status.REJECTED, reason=refusal)

    def clear_to_run(self, order: Order) -> str:
        """Makes any charge, or says why the order cannot run."""
        return str(stop_on(order.buyer, order.dataset) or "")

    def make(self, job: Job, order: Order, release: Release, out: Path) -> None:
        """Write the release's files."""
        raise NotImplementedError

    # Ending

    def deliver(self, order: Order, release: Release | None, before: Sequence[Status] = (Status.RUNNING,)) -> None:
        order.advance(before, Status.DELIVERED, release=release)
        mail.tell_buyer(order)
        self.pay(order)

    def pay(self, order: Order) -> None:
        endings.pay_provider(order)

    def cancel(self, order: Order) -> None:
        self.withdraw(order, Status.CANCELLED)

    @transaction.atomic
    def withdraw(self, order: Order, ending: Status, reason: str = "") -> None:
        """Refused once the order has begun to run."""
        jobs.withdraw(order.pk)
        endings.end(order, Order.NOT_BEGUN, ending, reason=reason)

    def abandon(self, order: Order, ending: Status, reason: str = "") -> None:
        """Its buyer's node wants no more of it. Refused if it must run on."""
        self.withdraw(order, ending, reason)

    @transaction.atomic
    def expire(self, order: Order) -> None:
        endings.end(order, [Status(order.status)], Status.EXPIRED)

    @transaction.atomic
    def fail(self, order: Order) -> None:
        """At any stage."""
        jobs.withdraw(order.pk)
        endings.end(order, Order.OPEN, Status.FAILED)

    # Verifying

    def problems(self, order: Order) -> Iterator[str]:
        if order.budget_hold and end_of(order.budget_hold) not in _BUDGET_ENDS.get(order.status, [Entry.Kind.FREE]):
            yield f"its budget hold does not match its status, {order.status}."
        if order.money_hold and end_of(order.money_hold) not in self.money_ends(order):
            yield f"its money hold does not match its status, {order.status}."
        if self.holds_budget != bool(order.budget_hold or order.stage_id):
            yield "its budget hold does not match where it is filled."
        held = order.money_hold.cents if order.money_hold else 0
        if order.price_cents != held + sum(part.price_cents for part in self.parts(order)):
            yield "its money hold does not match its price."
        if (order.status == Status.DELIVERED and not self.is_part) != (order.release_id is not None):
            yield f"its release does not match its status, {order.status}."

    def money_ends(self, order: Order) -> list[str | None]:
        """What may have become of the price that it held."""
        return [None if order.is_open else _MONEY_ENDS.get(order.status, Transfer.Kind.FREE)]


class Side(Kind):
    """What changes in an order of any kind when another node takes part. Its steps come before the kind's own."""

    @staticmethod
    def applies(kind: type[Kind], order: Order | Quote) -> bool:
        raise NotImplementedError
