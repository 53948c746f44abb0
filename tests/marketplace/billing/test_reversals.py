"""A top-up is taken back by a new entry, once, and never below zero."""

from decimal import Decimal

import pytest

from marketplace.accounts.models import Event
from marketplace.billing import services as billing
from marketplace.billing import top_ups
from marketplace.billing.models import Transfer
from marketplace.operations.verification import verify
from tests.marketplace.accounts.test_resends import KEY, credits_of
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import signed_in, url

WHY = {"reason": "Typed twice"}


@pytest.fixture
def top_up(admin, buyer):
    return billing.top_up(admin, buyer.organisation, 500, "Invoice 17")


def test_a_top_up_is_reversed_once_over_rest(admin, buyer, top_up):
    api, path = Api(admin), f"top-ups/{top_up.pk}/reverse/"
    problem(Api(buyer).post(path, WHY), 403)
    assert problem(api.post(path, {"reason": "x" * 301}), 400)["field"] == "reason"
    reversal = ok(api.post(path, WHY, **KEY), 201)
    assert (reversal["kind"], reversal["amount"], reversal["memo"]) == ("reversal", "500.00", "Typed twice")
    assert ok(api.post(path, WHY, **KEY), 201) == reversal
    assert "already reversed" in problem(api.post(path, WHY), 409)["detail"]
    problem(api.post(f"top-ups/{reversal['id']}/reverse/", WHY), 404)
    listed = api.rows(f"organisations/{buyer.organisation.pk}/top-ups/")
    assert [(row["amount"], row["reversal"]) for row in listed] == [("500.00", reversal["id"]), ("10000.00", None)]
    assert (credits_of(buyer), verify()) == (10_000, [])
    assert Event.objects.filter(action__startswith="reversed a top-up of 500.00 credits", **WHY).count() == 1


def test_a_top_up_is_reversed_in_the_portal_and_its_organisation_sees_why(admin, buyer, top_up):
    browser, page = signed_in(admin), url("reverse-top-up", top_up.pk)
    assert page in browser.get(url("top-up", buyer.organisation.pk)).text
    assert "from 10,500.00 credits to 10,000.00" in browser.get(page).text
    assert page not in browser.post(page, WHY, follow=True).text
    assert browser.post(page, WHY).status_code == 409
    statement = signed_in(buyer).get(url("wallet")).text
    assert all(part in statement for part in ("reversed", "Typed twice", "Invoice 17"))
    assert (credits_of(buyer), verify()) == (10_000, [])


def test_a_reversal_never_takes_what_is_spent_or_held(admin, buyer, top_up):
    api, path = Api(admin), f"top-ups/{top_up.pk}/reverse/"
    billing.hold(buyer.organisation, Decimal(10_000), "An order")
    last_cent = billing.hold(buyer.organisation, Decimal("0.01"), "Another")
    before = everything_stored()
    assert "only 499.99 available" in problem(api.post(path, WHY), 409)["detail"]
    assert everything_stored() == before
    billing.free(last_cent)
    ok(api.post(path, WHY), 201)
    assert (credits_of(buyer), verify()) == (0, [])


def test_verify_catches_a_reversal_that_is_not_of_its_top_up(admin, top_up):
    altered = Transfer.objects.get(pk=top_up.pk)
    altered.cents += 1
    top_ups.reverse(admin, altered, "A mistake")
    assert "does not match a top-up" in verify()[0]
