from pathlib import Path

from marketplace.accounts.models import Organisation
from marketplace.jobs.models import Job
from marketplace.orders import alike, forecasts
from marketplace.orders.files import fetched, identity_of
from marketplace.orders.free_work import limit_free_work
from marketplace.orders.kinds.base import Kind
from marketplace.orders.kinds.registry import register
from marketplace.orders.models import Order, Release
from marketplace.orders.queries import known_releases, require_owner
from marketplace.orders.quotes import FREE, OrderRequest, Quote, find
from mechanisms.products.registry import find_product
from mechanisms.products.suitability import require_suited
from mechanisms.releases.deriving import derive_release


@register
class Derived(Kind):
    """Works on a release that the buyer owns, at the buyer's node. It is free, so only its rate is limited."""

    name, title = Order.Kind.DERIVED, "Derived release"
    chosen_by, takes = "from_release", ("product", "options")

    def quote(self, buyer: Organisation, request: OrderRequest) -> Quote:
        source = find("from_release", known_releases(buyer), pk=request.from_release)
        require_owner(buyer, source)
        product = find_product(request.product or source.product)
        derivation, schema = product.derivation_from(source.product), source.version.schema
        require_suited(product, schema)
        options = derivation.parse_options(request.options or {}, schema)
        derivation.check_order(schema, options)
        chosen = options.model_dump(mode="json")
        return Quote(
            kind=self.name,
            buyer=buyer,
            dataset=source.dataset,
            version=source.version,
            product=product.name,
            options=chosen,
            epsilon=source.epsilon,
            price=FREE,
            licence=source.orders.earliest("created_at").licence if source.joint else source.dataset.licence,
            needs_approval=False,
            source=source,
            expected_error=forecasts.of_derivation(source, product.name, chosen),
            purpose=buyer.orders.filter(release=source).latest("created_at").purpose,
        )

    def earlier(self, offered: Quote) -> list[Order]:
        derived = alike.standing(offered.buyer.pk).filter(
            kind=self.name, source=offered.source, product=offered.product
        )
        return alike.with_options(derived, offered.product, offered.options)

    def draw(self, offered: Quote) -> None:
        return None

    def hold(self, order: Order, offered: Quote) -> None:
        limit_free_work(order)

    def make(self, job: Job, order: Order, release: Release, out: Path) -> None:
        product, source = find_product(order.product), order.source
        assert source
        options = product.derivation_from(source.product).parse_options(order.options, order.version.schema)
        identity = identity_of(release) | {"derived_from": str(source.pk)}
        if source.joint:
            del identity["dataset"], identity["version"]
        with fetched(source) as folder:
            derive_release(product, options, folder, order.seed, out, identity)
