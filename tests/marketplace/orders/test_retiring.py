"""Nothing more is sold from what a provider has retired."""

import pytest

from marketplace.care import erasure, retiring
from marketplace.core.errors import Conflict, Forbidden
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.queries import already_made
from marketplace.orders.quotes import OrderRequest
from marketplace.orders.reuse import footing
from mechanisms.errors import InputError
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.datasets.test_erasure import SCHEMA, members
from tests.marketplace.orders.test_reuse import COUNT, bought, content, cost, listed, spent
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories as make


def test_retiring_ends_all_that_shares_its_measurements_and_nothing_else(provider, buyer):
    dataset = listed(provider)
    first, larger, fresh = (
        bought(dataset, **COUNT),
        bought(dataset, 2, **COUNT),
        bought(dataset, 0.5, **COUNT, fresh=True),
    )
    for _ in range(2):
        gone = ok(Api(provider).post(f"releases/{first.release_id}/retire/", {}))["results"]
    assert {each["id"] for each in gone} == {str(first.release_id), str(larger.release_id)}
    assert list(already_made(dataset)) == [fresh.release]
    with pytest.raises(InputError, match="nothing that is on offer"):
        orders.place(buyer, OrderRequest(release=larger.release_id))
    assert bought(dataset, **COUNT).charge.reused_units == cost(dataset, 0.5)
    assert content(first, "statistics.csv")
    assert verify() == []


def test_orders_that_wait_on_it_are_rejected_and_its_owners_still_derive(provider, buyer):
    dataset = listed(provider)
    first = bought(dataset)
    type(dataset).objects.update(approval="manual")
    waiting = [make.order(buyer, dataset, 2), orders.place(buyer, OrderRequest(release=first.release_id))]
    assert signed_in(provider).post(url("retire", first.release_id)).status_code == 302
    for order in waiting:
        with pytest.raises(Conflict):
            orders.approve(provider, order)
    orders.reject_unfounded()
    assert {(make.finished(order).status, order.reason) for order in waiting} == {("rejected", footing.RETIRED)}
    derived = orders.place(first.placed_by, OrderRequest(from_release=first.release_id))
    assert (make.finished(derived).status, spent(dataset), verify()) == ("delivered", cost(dataset, 1), [])


def test_only_its_provider_retires_a_release(provider):
    order = bought(listed(provider), **COUNT)
    for user in (order.placed_by, make.provider(), make.admin()):
        with pytest.raises(Forbidden):
            retiring.retire(user, order.release)


@pytest.mark.parametrize(
    ("retire", "person", "charges"), [(False, "who-1", 1), (True, "who-1", 2), (True, "nobody", 2)]
)
def test_an_erasure_retires_if_asked_and_whoever_is_found(provider, retire, person, charges):
    dataset = make.dataset(provider, members(range(40)), schema=SCHEMA)
    bought(dataset, product="statistics")
    erasure.erase_people(provider, dataset, [person], retire=retire)
    make.run_jobs()
    assert already_made(dataset).exists() != retire
    bought(dataset, product="statistics")
    assert (spent(dataset), verify()) == (charges * cost(dataset, 1), [])
