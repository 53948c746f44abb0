"""What a change of the cap will do is said first, and the records say what it did."""

import html
import re
from decimal import Decimal

import pytest
from django.utils.html import strip_tags

from marketplace.accounts import action_log
from marketplace.accounts import services as accounts
from marketplace.accounts.models import Event
from marketplace.care import cap_changes
from marketplace.core.errors import BudgetExceeded
from marketplace.datasets import services as datasets
from marketplace.ledger import caps, spending
from marketplace.ledger.models import CapRequest, Ledger
from marketplace.ledger.queries import summarise
from marketplace.orders import services as orders
from tests.marketplace.api.calls import Api, everything_stored
from tests.marketplace.operations.test_records import exported
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

QUICK = {"product": "clusters", "options": {"k": 2}}


def words(page):
    return " ".join(html.unescape(strip_tags(page.text.replace("><", "> <"))).split())


def hidden(page):
    return {name: html.unescape(value) for name, value in re.findall(r'hidden" name="(\w+)" value="(.*?)"', page.text)}


def test_a_raise_is_shown_in_figures_to_the_provider_and_to_the_admin_before_it_is_made(admin, provider):
    ledger = factories.dataset(provider, delta=0).ledger
    factories.dataset(provider, ledger=ledger.pk, schema=None, title="A secret draft")
    seller, operator = signed_in(provider), signed_in(admin)
    before = everything_stored()
    asking = seller.post(url("cap", ledger.pk), {"epsilon_cap": 6, "reason": 'More "buyers"'})
    assert everything_stored() == before
    seller.post(url("cap", ledger.pk), hidden(asking))
    asked = CapRequest.objects.get(reason='More "buyers"')
    assert f'href="{url("consent", asked.pk)}"' in operator.get(url("budgets")).text
    consenting = operator.get(url("consent", asked.pk))
    for page in map(words, (asking, consenting)):
        assert "Raise the cap from ε 4 to 6?" in page
        assert "Room for 3 orders of ε 1 5 orders of ε 1 Guarantee ε 4 ε 6" in page
        assert "99% sure 99.76% sure" in page
        assert "cannot be undone" in page
        assert ("Customers" in page, "secret" in page) == (True, False)
    assert Ledger.objects.get().epsilon_cap == 4
    assert seller.get(url("consent", asked.pk)).status_code == 403
    operator.post(url("consent", asked.pk))
    assert Ledger.objects.get().epsilon_cap == 6
    assert operator.get(url("consent", asked.pk)).status_code == 409


def test_a_cap_below_what_is_spent_is_confirmed_first_and_does_what_the_page_said(provider, buyer):
    dataset = factories.dataset(provider, delta=0, buyer_share=1)
    factories.release(buyer, dataset, 1, **QUICK)
    waiting, seller, page = (
        factories.order(buyer, dataset, 0.5, **QUICK),
        signed_in(provider),
        url("cap", dataset.ledger_id),
    )
    assert seller.post(page, {"epsilon_cap": 3}).status_code == 302  # it leaves room
    asking = seller.post(page, {"epsilon_cap": 1})
    assert "come to ε 1.04, which is above the new cap" in words(asking)
    assert "1 waiting order will be rejected at once" in words(asking)
    assert Ledger.objects.get().epsilon_cap == 3
    seller.post(page, hidden(asking))
    assert (Ledger.objects.get().epsilon_cap, factories.finished(waiting).status) == (1, "rejected")


def test_a_confirmation_of_other_figures_does_not_count(provider):
    ledger, seller = factories.dataset(provider).ledger, signed_in(provider)
    asking = seller.post(url("cap", ledger.pk), {"epsilon_cap": 6})
    cap_changes.change_cap(provider, ledger, 2)
    assert "from ε 2 to 6?" in words(seller.post(url("cap", ledger.pk), hidden(asking)))
    assert not CapRequest.objects.exists()


def test_a_raise_up_to_an_earlier_cap_is_not_said_to_weaken_the_guarantee(provider):
    ledger = factories.dataset(provider).ledger
    cap_changes.change_cap(provider, ledger, 2)
    assert "guarantee does not change" in words(signed_in(provider).post(url("cap", ledger.pk), {"epsilon_cap": 3}))


def test_audit_lines_name_their_subject_and_the_old_value(admin, provider, buyer):
    dataset = factories.dataset(provider, approval="manual")
    factories.dataset(provider, ledger=dataset.ledger_id, schema=None, title="A secret draft")
    before, ledger = Event.objects.count(), f"Customers ({provider.organisation})"
    cap_changes.change_cap(provider, dataset.ledger, 3)
    caps.decline(admin, cap_changes.change_cap(provider, dataset.ledger, 5))
    caps.hold_back(provider, dataset.ledger, 0.25)
    caps.set_ceilings(admin, 8, 0)
    orders.reject(provider, factories.order(buyer, dataset), "No")
    accounts.issue_token(buyer, "Laptop")
    assert list(Event.objects.order_by("created_at").values_list("action", "subject_name")[before:]) == [
        ("lowered a cap from ε 4 to 3", ledger),
        ("asked to raise a cap from ε 3 to 5", ledger),
        ("declined to raise a cap from ε 3 to 5", ledger),
        ("changed the share held back for later versions from 0.0% to 25.0%", ledger),
        ("changed the ceilings from ε 10 and δ 1e-06 to ε 8 and δ 0", ""),
        ("placed an order", f"Customers, ordered by {buyer.organisation}"),
        ("rejected an order", f"Customers, ordered by {buyer.organisation}"),
        ("made a token", f"Laptop ({buyer})"),
    ]


def test_a_change_of_terms_says_which_and_from_what(provider):
    datasets.update_offer(provider, factories.dataset(provider), title="Customers", base_price=25, approval="manual")
    assert Event.objects.first().reason == "Approval from automatic to manual. Base price from 10 to 25."


def test_the_details_of_a_change_hold_only_what_changed():
    before = {"Price": Decimal("10.00"), "Shared": False, "Limit": None, "Title": "Same"}
    after = {"Price": Decimal("1200.50"), "Shared": True, "Limit": 0, "Title": "Same"}
    assert action_log.changes(before, after) == "Price from 10 to 1,200.5. Shared from no to yes. Limit from none to 0."


def test_a_charge_leads_to_its_order_for_all_who_see_the_ledger(admin, provider, buyer):
    dataset = factories.dataset(provider)
    order = str(factories.finished(factories.order(buyer, dataset, **QUICK)).pk)
    expected = [("charge", order), ("hold", order), ("charge", None), ("hold", None), ("cap", None)]
    for user in (admin, provider):
        api, browser = Api(user), signed_in(user)
        assert [(row["kind"], row["order"]) for row in api.rows(f"ledgers/{dataset.ledger_id}/entries/")] == expected
        assert url("order", order) in browser.get(url("ledger", dataset.ledger_id)).text
        assert browser.get(url("order", order)).status_code == api.get(f"orders/{order}/").status_code == 200
    assert [(row["kind"], row["order"] or None) for row in exported(Api(admin), "ledger")] == expected[::-1]
    assert signed_in(buyer).get(url("ledger", dataset.ledger_id)).status_code == 404


def test_every_page_leads_with_the_same_share_and_number_of_orders(admin, provider, buyer):
    dataset = factories.dataset(provider, max_order_epsilon=4, buyer_share=1)
    factories.release(buyer, dataset, 1.5, **QUICK)
    budget = Api(buyer).read(f"datasets/{dataset.pk}/budget/")
    assert budget["epsilon_remaining"] < budget["largest_order_epsilon"]  # so no page may show both
    for user, page in (
        (buyer, url("listing", dataset.pk)),
        (provider, url("manage", dataset.pk)),
        (provider, url("datasets")),
        (provider, url("ledger", dataset.ledger_id)),
        (admin, url("budgets")),
    ):
        shown = words(signed_in(user).get(page))
        assert f"{budget['share_left']:.1%}".replace(".0%", "%") in shown
        assert f"{budget['orders_left']} orders of ε 1" in shown
        assert "Remaining" not in shown


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize(("cap", "largest", "held_back"), [(4, 1, 0), (4, 0.9, 0.5), (0.7, 1, 0), (4, 1, 1)])
def test_exactly_as_many_orders_fit_as_are_said_to(provider, buyer, delta, cap, largest, held_back):
    ledger, limits = caps.open_ledger(provider, cap, delta), spending.Limits(Decimal(str(largest)), Decimal(1))
    caps.hold_back(provider, ledger, held_back)
    budget = summarise(ledger, limits)
    assert budget.order_epsilon <= budget.largest_order_epsilon
    for _ in range(budget.orders_left):
        spending.hold_for_order(buyer, ledger, buyer.organisation, budget.order_epsilon, limits, "")
    with pytest.raises(BudgetExceeded):
        spending.hold_for_order(buyer, ledger, buyer.organisation, budget.order_epsilon or Decimal("0.001"), limits, "")
