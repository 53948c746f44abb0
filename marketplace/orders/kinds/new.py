from functools import partial
from pathlib import Path

from marketplace.accounts.models import Organisation
from marketplace.datasets import raw
from marketplace.datasets.models import Dataset
from marketplace.datasets.places import places_file
from marketplace.datasets.queries import listings
from marketplace.jobs import tentative
from marketplace.jobs.models import Job
from marketplace.jobs.resuming import resume
from marketplace.ledger import spending
from marketplace.ledger.journal import DatabaseJournal
from marketplace.ledger.receipts import LedgerBehind
from marketplace.orders import alike, forecasts
from marketplace.orders.endings import CAP_LOWERED, WITHDRAWN
from marketplace.orders.files import identity_of
from marketplace.orders.kinds.base import Kind
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Order, Release
from marketplace.orders.quotes import OrderRequest, Quote, find
from mechanisms.errors import InputError
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.products.registry import find_product
from mechanisms.products.suitability import require_suited
from mechanisms.releases.running import Guarantee, make_release


@register
class New(Kind):
    """Measures a version of a data set, and is charged to its ledger before the first read."""

    name, title, is_usual = Order.Kind.NEW, "New release", True
    chosen_by: str | None = "dataset"
    takes = ("version", "product", "epsilon", "options")
    measures = holds_budget = True

    def quote(self, buyer: Organisation, request: OrderRequest) -> Quote:
        if request.dataset is None:
            cause = "Give a dataset to order from, a release to buy, or a from_release to derive from."
            raise InputError(cause, "dataset")
        dataset = find("dataset", listings(), pk=request.dataset)
        which = {"pk": dataset.latest_id} if request.version is None else {"number": request.version}
        version = find("version", dataset.versions.filter(on_sale=True), **which)
        product = find_product(request.product or "")
        epsilon = parse_epsilon(request.epsilon)
        schema, budget, people = forecasts.public_facts([version], epsilon)
        require_suited(product, schema)
        options = product.parse_options(request.options or {}, schema)
        product.check_order(schema, budget, people, options)
        chosen = options.model_dump(mode="json")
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
            expected_error=product.expected_error(schema, budget, people, options),
            room=spending.largest_order(dataset.ledger, dataset.limits, buyer),
            existing=alike.releases_that_would_do(version, product.name, chosen, epsilon),
        )

    def hold(self, order: Order, offered: Quote) -> None:
        if self.holds_budget:
            ledger, limits = order.dataset.ledger, order.dataset.limits
            order.budget_hold = spending.hold_for_order(
                order.placed_by, ledger, order.buyer, order.epsilon, limits, order.memo
            )
        super().hold(order, offered)

    def clear_to_run(self, order: Order) -> str:
        if order.dataset.status == Dataset.Status.WITHDRAWN:
            return WITHDRAWN
        return super().clear_to_run(order) or _charge(order)

    def make(self, job: Job, order: Order, release: Release, out: Path) -> None:
        product, schema, charge = find_product(order.product), order.version.schema, release.charge
        assert charge
        journal = DatabaseJournal(charge, is_complete=tentative.has_kept_files(f"releases/{order.pk}"))
        with places_file(order.dataset) as places:
            make = partial(
                make_release,
                product,
                product.parse_options(order.options, schema),
                raw.mapper(schema, order.version.partitions, job, charge),
                Guarantee(order.epsilon, charge.ledger.delta, charge.budget),
                journal,
                order.seed,
                out,
                identity_of(release),
                places=places,
            )
            resume(job, journal, make)


def _charge(order: Order) -> str:
    product, schema, hold = find_product(order.product), order.version.schema, order.budget_hold
    assert hold
    try:
        # Again, since an upgrade may have come after the quote.
        options = product.parse_options(order.options, schema)
        product.check_order(schema, hold.budget, order.dataset.people or 0, options)
        return "" if spending.charge(hold) else CAP_LOWERED
    except (InputError, LedgerBehind) as refusal:
        return str(refusal)
