"""What a visitor sees, and what each role lands on."""

from uuid import uuid4

from django.db.models import F
from django.test import Client

from marketplace.care import availability
from marketplace.datasets.services import update_offer
from marketplace.ledger.models import Ledger
from marketplace.operations import stops
from tests.marketplace.api.calls import Api
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


def what_a_visitor_finds(dataset):
    api, path = Api(), f"public-listings/{dataset.pk}/"
    return {
        dataset.title in Client().get("/").text,
        dataset.title in Client().get("/?q=owls").text,
        Client().get(url("listing", dataset.pk)).status_code == 200,
        bool(api.rows("public-listings/")),
        api.get(path).status_code == 200,
        api.get(f"{path}charts/").status_code == 200,
    }


def test_a_visitor_sees_a_listing_only_while_it_is_public_and_on_sale(provider, admin):
    dataset = factories.dataset(provider, title="Night owls")
    assert what_a_visitor_finds(dataset) == {False}
    assert {Client().get(url("listing", pk)).url.split("?")[0] for pk in (dataset.pk, uuid4())} == {"/sign-in/"}
    update_offer(provider, dataset, public=True)
    assert what_a_visitor_finds(dataset) == {True}
    availability.pause(provider, dataset)
    assert what_a_visitor_finds(dataset) == {False}
    availability.resume(provider, dataset)
    stops.freeze(admin, dataset, "To be checked")
    assert what_a_visitor_finds(dataset) == {False}
    assert what_a_visitor_finds(factories.dataset(provider, title="Draft owls", schema=None, public=True)) == {False}


def test_a_public_listing_names_no_listing_that_is_not(provider, buyer):
    shown, hidden = factories.dataset(provider, public=True), factories.dataset(provider, title="Night owls")
    assert hidden.title in signed_in(buyer).get(url("listing", shown.pk)).text
    assert hidden.title not in Client().get(url("listing", shown.pk)).text


def test_the_front_page_signs_in_with_the_right_password_alone(buyer):
    for password, is_let_in in (("mistyped", False), (factories.PASSWORD, True)):
        page = Client().post("/", {"login": buyer.username, "password": password}, follow=True).text
        assert ("What needs you" in page, "not correct" in page) == (is_let_in, not is_let_in)


def test_each_role_lands_on_what_needs_it(provider, buyer, admin):
    spent, manual = factories.dataset(provider), factories.dataset(provider, approval="manual")
    delivered = factories.finished(factories.order(buyer, spent, options={"rows": 20}))
    waiting = factories.order(buyer, manual)
    Ledger.objects.filter(pk=spent.ledger_id).update(spent_units=F("cap_units") / 10 * 9)
    links = {
        "waiting": url("order", waiting.pk),
        "delivered": url("order", delivered.pk),
        "low": url("ledger", spent.ledger_id),
    }
    for user, shown, needs in [
        (provider, {"waiting", "low"}, {"orders_to_approve": waiting, "low_budgets": spent}),
        (buyer, {"waiting", "delivered"}, {"open_orders": waiting, "deliveries": delivered}),
        (admin, {"low"}, {"low_budgets": spent}),
        (factories.member(provider=True, buyer=True), set(), {}),
    ]:
        page = signed_in(user).get("/").text
        assert {name for name, link in links.items() if link in page} == shown
        answer = {name: ids for name, ids in Api(user).read("me/attention/").items() if ids}
        assert answer == {name: [str(row.pk)] for name, row in needs.items()}
