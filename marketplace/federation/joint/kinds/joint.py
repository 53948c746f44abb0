from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from django.db import transaction

from marketplace.accounts.models import Organisation
from marketplace.billing import services as billing
from marketplace.core.errors import BudgetExceeded, InsufficientCredits
from marketplace.datasets import ground
from marketplace.datasets.models import Dataset
from marketplace.federation.joint import asking, services
from marketplace.federation.joint.changed_steps import make_way_for
from marketplace.jobs.models import Job
from marketplace.orders import attachments, forecasts
from marketplace.orders.endings import Status
from marketplace.orders.files import identity_of
from marketplace.orders.kinds.base import Kind
from marketplace.orders.kinds.registry import kind_of, register
from marketplace.orders.models import Order, Release
from marketplace.orders.quotes import FREE, OrderRequest, Quote, find_listing
from marketplace.orders.quoting import quote_here
from mechanisms.errors import InputError
from mechanisms.joint.running import Owner, make_joint_release
from mechanisms.joint.schemas import MAX_DATASETS, check_joinable, joint_schema
from mechanisms.joint.steps import Step, StepAnswer
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.products.registry import find_product
from mechanisms.releases.running import Guarantee


@register
class Joint(Kind):
    """One release of several data sets. It holds nothing itself: it follows its parts, and ends them with it."""

    name, title, origin = Order.Kind.JOINT, "Joint release", Release.Origin.JOINT
    chosen_by, takes = "datasets", ("product", "epsilon", "options", "fresh")
    measures = has_parts = True
    why_no_decision = "Each provider decides only on their own part of a joint order. Find yours among your sales."

    def parts(self, order: Order) -> list[Order]:
        return services.parts_of(order)

    def quote(self, buyer: Organisation, request: OrderRequest) -> Quote:
        ids = request.datasets or []
        if not 2 <= len(ids) <= MAX_DATASETS:
            raise InputError(f"datasets must name 2 to {MAX_DATASETS} data sets. For one, give dataset.", "datasets")
        if len(set(ids)) < len(ids):
            raise InputError("datasets names a data set twice. Name each once.", "datasets")
        datasets, product = [find_listing("datasets", pk) for pk in ids], find_product(request.product or "")
        check_joinable(product, [(each.title, each.require_schema(), each.ledger.terms) for each in datasets])
        epsilon, schema = parse_epsilon(request.epsilon), datasets[0].require_schema()
        options = attachments.parse(product, request.options or {}, schema)
        request = replace(request, options=attachments.state(options, buyer.pk)) if options.files() else request
        parts = [_quote_part(buyer, request, each) for each in datasets]
        first, facts = parts[0], forecasts.public_facts([part.version for part in parts], epsilon)
        product.check_order(*facts, options)
        licences = "\n\n".join(f"{part.dataset.title}: {part.licence}" for part in parts)
        return replace(
            first,
            kind=self.name,
            price=sum((part.price for part in parts), FREE),
            licence=first.licence if all(part.licence == first.licence for part in parts) else licences,
            needs_approval=any(part.needs_approval for part in parts),
            expected_error=forecasts.of_order(product, options, [part.version for part in parts], epsilon),
            room=min(part.room for part in parts if part.room),
            charge=None,
            fits=all(part.fits for part in parts),
            parts=parts,
        )

    def hold(self, order: Order, offered: Quote) -> None:
        if offered.price > (available := billing.wallet_of(order.buyer).available):
            raise InsufficientCredits(offered.price, available)
        if any(part.dataset.provider.peer for part in offered.parts):
            services.require_few_failures(order.buyer)
        services.lock_ledgers(part.dataset for part in offered.parts)

    def submit(self, order: Order, offered: Quote) -> None:
        for part in offered.parts:
            try:
                kind_of(part).open(order.placed_by, part, joint=order)
            except BudgetExceeded as error:
                cause = services.about(part.dataset, str(error))
                raise BudgetExceeded(cause, error.limit, error.largest_epsilon) from None

    def dispatch(self, order: Order) -> None:
        for part in self.parts(order):
            kind_of(part).dispatch(part)
        self.follow(order)

    def follow(self, order: Order) -> None:
        services.follow(order)

    def make(self, job: Job, order: Order, release: Release, out: Path) -> None:
        product, parts = find_product(order.product), self.parts(order)
        schema = joint_schema([order.version.schema, *(part.version.schema for part in parts)])

        def ask(step: Step) -> list[StepAnswer]:
            make_way_for(step, job, parts)
            return asking.from_each(job, parts, partial(asking.ask, step=step))

        options, owners = attachments.parse(product, order.options, schema), [_owner(part) for part in parts]
        identity = identity_of(release)
        del identity["dataset"], identity["version"]
        make_joint_release(product, options, schema, owners, ask, order.seed, out, identity)

    def deliver(self, order: Order, release: Release | None, before: Sequence[Status] = Order.OPEN) -> None:
        services.end(order, Status.DELIVERED, release=release)

    @transaction.atomic
    def withdraw(self, order: Order, ending: Status, reason: str = "") -> None:
        super().withdraw(order, ending, reason)
        self.follow(order)


def _quote_part(buyer: Organisation, request: OrderRequest, dataset: Dataset) -> Quote:
    """Each owner judges its part as an order by itself."""
    try:
        alone = replace(request, datasets=None, dataset=dataset.pk, fresh=True)
        part = replace(quote_here(buyer, alone), kind=Order.Kind.PART)
        return kind_of(part).confirm(part)
    except InputError as error:
        raise InputError(f'{error} This refusal comes from "{dataset.title}".', error.field) from None


def _owner(part: Order) -> Owner:
    dataset, terms = part.dataset, part.dataset.ledger.terms
    identity = {
        "id": str(dataset.pk),
        "title": dataset.title,
        "provider": dataset.provider.name,
        "node": dataset.provider.peer and dataset.provider.peer.name,
        "version": part.version.number,
    }
    return Owner(identity, Guarantee(part.epsilon, terms.delta, terms.cost(part.epsilon)), ground.current(dataset))
