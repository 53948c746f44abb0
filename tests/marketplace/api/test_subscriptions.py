import pytest

from marketplace.billing.services import top_up
from marketplace.care import availability
from marketplace.operations.verification import verify
from marketplace.subscriptions.models import Subscription
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories, subscribers
from tests.support.subscribers import REVENUE, publish


@pytest.fixture
def shop(provider):
    return subscribers.shop(provider, approval="manual")


def subscribe(api, shop, key="", **given):
    return api.post("subscriptions/", {"dataset": str(shop.pk)} | REVENUE | given, **{"Idempotency-Key": key})


def test_a_subscription_from_its_request_to_its_end(shop, provider, admin):
    buyer = factories.buyer(credits=100)
    buying, selling = Api(buyer), Api(provider)
    made = ok(subscribe(buying, shop, own_period=True, max_price="75", licence=shop.licence), 201)
    path = f"subscriptions/{made['id']}/"
    assert (made["status"], made["price"], made["max_price"]) == ("awaiting_approval", "60.00", "75.00")
    (waiting,) = selling.rows("subscriptions/?status=awaiting_approval")
    assert waiting == made | {"max_price": None}
    assert ok(selling.post(f"{path}approve/"))["status"] == "active"

    publish(shop, 2, 3)
    paused = buying.read(path)
    assert (paused["status"], paused["cause"], paused["waiting_versions"]) == ("paused", "credits", [2, 3])
    assert ok(buying.post(f"{path}resume/"))["status"] == "paused"
    top_up(admin, buyer.organisation, 20)
    resumed = ok(buying.post(f"{path}resume/", {"skip": [2], "max_price": 80}))
    assert (resumed["status"], resumed["max_price"], resumed["waiting_versions"]) == ("active", "80.00", [])
    third, second, first = buying.rows(f"{path}orders/")
    assert third["order"]["options"]["period"] == "2024-03-01/2024-03-31"
    assert second == {"version": 2, "order": None, "note": "It was skipped on resuming."}
    assert buying.read(f"releases/{first['order']['release']}/")["version"] == 1

    assert "Closing down" in ok(selling.post(f"{path}end/", {"reason": "Closing down"}))["message"]
    assert "ended" in problem(buying.post(f"{path}resume/"), 409)["detail"]
    assert buying.rows("subscriptions/?status=active") == Api(factories.buyer()).rows("subscriptions/") == []


def test_a_lower_epsilon_ends_a_pause_for_budget_with_no_new_approval(provider, buyer):
    shop, api = subscribers.shop(provider, approval="manual", epsilon_cap=0.8, delta=0, buyer_share=1), Api(buyer)
    path = f"subscriptions/{ok(subscribe(api, shop), 201)['id']}/"
    ok(Api(provider).post(f"{path}approve/"))
    publish(shop, 2)
    assert "resumed now with a lower ε" in api.read(path)["message"]
    assert "only be lowered from 0.5" in problem(api.post(f"{path}resume/", {"epsilon": 0.6}), 400)["detail"]
    twin = ok(subscribe(api, shop, epsilon=0.1), 201)
    assert twin["id"] in problem(api.post(f"{path}resume/", {"epsilon": 0.1}), 409)["detail"]
    assert ok(api.post(f"{path}resume/", {"epsilon": 0.2}))["status"] == "active"
    factories.run_jobs()
    placed = [(each["order"]["epsilon"], each["order"]["status"]) for each in api.rows(f"{path}orders/")]
    assert (placed, verify()) == ([(0.2, "delivered"), (0.5, "delivered")], [])


def test_a_resend_or_a_twin_makes_no_second_subscription(shop, buyer):
    api = Api(buyer)
    first = ok(subscribe(api, shop, "key"), 201)
    assert ok(subscribe(api, shop, "key"), 201) == first
    assert "different subscription" in problem(subscribe(api, shop, "key", own_period=True), 409)["detail"]
    assert first["id"] in problem(subscribe(api, shop), 409)["detail"]
    assert Subscription.objects.count() == 1


def test_bad_input_is_refused_with_its_cause(shop, buyer, provider):
    api, timeless = Api(buyer), factories.dataset()
    for given, status, cause in [
        ({"epsilon": 2}, 409, "the provider's limit for one order"),
        ({"max_price": 59}, 400, "below today's price"),
        ({"licence": "Another"}, 409, "not the one that you sent"),
        ({"product": "horoscope"}, 400, "horoscope"),
        ({"version": 1}, 400, 'takes no "version"'),
        ({"options": {"period": "1999"}}, 400, "outside the data's period"),
        ({"options": {"period": "2024-01"}, "own_period": True}, 400, "own_period sets each order's period"),
        ({"options": [], "own_period": True}, 400, "options must be an object"),
        ({"dataset": str(timeless.pk), "options": {}, "own_period": True}, 400, "needs data with a time"),
        ({"dataset": str(factories.dataset(schema=None).pk)}, 400, "nothing that is on offer"),
    ]:
        assert cause in problem(subscribe(api, shop, **given), status)["detail"]
    availability.withdraw(provider, shop)
    assert "was withdrawn" in problem(subscribe(api, shop), 400)["detail"]
    assert not Subscription.objects.exists()
