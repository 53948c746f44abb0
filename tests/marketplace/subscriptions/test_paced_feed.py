"""Subscriptions to a paced data set. `benchmarks/feed.py` is the first of these at full size."""

import csv
import io

import pytest

from marketplace.billing import services as billing
from marketplace.core.errors import BudgetExceeded
from marketplace.datasets import work
from marketplace.jobs import services as jobs
from marketplace.jobs.models import Job
from marketplace.ledger.models import Entry
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from tests.marketplace.api.calls import Api
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories, shops
from tests.support.subscribers import delivered, ordered, publish, send, shop, state, subscribe, sweep

pytestmark = pytest.mark.django_db


def paced(versions):
    dataset = shop(versions=versions, max_order_epsilon=4)
    return dataset, {"epsilon": dataset.pace.epsilon, "own_period": True}


@pytest.mark.parametrize("subscribers", [1, 3])
def test_every_subscriber_gets_every_months_revenue_at_the_planned_epsilon(subscribers):
    dataset, terms = paced(4)
    buyers = [factories.buyer() for _ in range(subscribers)]
    standing = [subscribe(buyer, dataset, **terms) for buyer in buyers]
    publish(dataset, 2, 3, 4)
    assert [ordered(each) for each in standing] == [delivered(1, 2, 3, 4)] * subscribers
    assert (Entry.objects.filter(kind="charge", buyer__isnull=False).count(), verify()) == (4, [])
    newest = standing[-1].placements.first().order.release_id
    assert url("series", newest) in signed_in(buyers[-1]).get(url("subscription", standing[-1].pk)).text
    series = Api(buyers[-1]).get(f"releases/{newest}/series.csv").getvalue().decode()
    lines = list(csv.DictReader(io.StringIO(series)))
    assert [(line["first_day"], float(line["epsilon"])) for line in lines] == [
        (f"2024-0{month}-01", float(terms["epsilon"])) for month in range(1, 5)
    ]
    for month, line in enumerate(lines, 1):
        assert float(line["estimate"]) == pytest.approx(sum(row["amount"] for row in shops.sales(month)), rel=0.3)


def test_a_subscriber_who_catches_up_passes_the_share_for_each_version():
    dataset, buyer = shop(versions=3, buyer_share="0.01"), factories.buyer(0)
    standing = subscribe(buyer, dataset, epsilon=1, own_period=True)
    publish(dataset, 2, 3)
    billing.top_up(factories.admin(), buyer.organisation, 1000)
    sweep()
    assert ordered(standing) == delivered(1, 2, 3)


def order_before_the_subscriptions_are_placed():
    dataset, terms = paced(4)
    standing = subscribe(factories.buyer(), dataset, **terms)
    factories.run_jobs()
    send(dataset, 2)
    jobs.attempt(jobs.claim(Job.objects.get().pk), work.add_version, work.fail_version)
    with pytest.raises(BudgetExceeded, match="paced budget"):
        factories.order(factories.buyer(), dataset, terms["epsilon"], product="statistics")
    assert ordered(standing)[2] == "queued"


def test_a_single_order_cannot_take_the_month_from_subscribers():
    order_before_the_subscriptions_are_placed()


def test_it_could_if_they_did_not_go_first(monkeypatch):
    monkeypatch.setattr(orders, "FIRST_IN_LINE", [])
    with pytest.raises(pytest.fail.Exception):
        order_before_the_subscriptions_are_placed()


def test_a_newcomer_with_another_question_cannot_take_it_either():
    dataset, terms = paced(4)
    standing = subscribe(factories.buyer(), dataset, **terms)
    newcomer = subscribe(factories.buyer(), dataset, options={"measures": ["rows"]}, include_current=False, **terms)
    publish(dataset, 2)
    assert (ordered(standing), state(newcomer)) == (delivered(1, 2), "budget")
