from typing import Literal

import pytest
from django.test import Client

from marketplace.accounts.models import Organisation
from marketplace.accounts.services import user_for_token
from marketplace.billing.services import wallet_of
from marketplace.datasets.services import update_offer
from marketplace.ledger.models import CapRequest
from marketplace.orders.models import Order
from marketplace.portal.forms.orders import OptionsForm
from mechanisms.releases.contract import Hint, Options
from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

MARKUP = "<script>alert(1)</script>"


def accepted(client, address):
    return as_shown(client.get(address).context["accept"]) | {"accept": "on"}


def test_each_page_opens_for_its_own_role_alone_and_shows_text_as_text(provider, buyer, admin):
    dataset = factories.dataset(provider, title=MARKUP, description=MARKUP, licence=MARKUP)
    draft = factories.dataset(provider, schema=None, title=MARKUP)
    order = factories.finished(factories.order(buyer, dataset))
    users = {"provider": provider, "buyer": buyer, "admin": admin, "rival": factories.member(provider=True, buyer=True)}
    everyone = " ".join(users)
    allowed = {
        url("catalogue"): everyone,
        url("listing", dataset.pk): everyone,
        url("sample", dataset.pk): everyone,
        url("listing", draft.pk): "",
        url("tokens"): everyone,
        url("wallet"): "provider buyer rival",
        url("buy", dataset.pk, "synthetic-table"): "buyer rival",
        url("buy", dataset.pk, "raw-rows"): "",
        url("resale", order.release_id): "buyer rival",
        url("purchases"): "buyer rival",
        url("order", order.pk): "provider buyer admin",
        url("release", order.release_id): "buyer",
        url("derive", order.release_id, "synthetic-table"): "buyer",
        url("download", order.release_id, "data.csv"): "buyer",
        url("download", order.release_id, "other.csv"): "",
        url("columns", draft.pk): "provider",
        url("ledger", dataset.ledger_id): "provider admin",
        url("ledger", draft.ledger_id): "provider",
        url("cap", dataset.ledger_id): "provider",
        **{url(name): "provider rival" for name in ("sales", "datasets", "upload")},
        **{url(name, dataset.pk): "provider" for name in ("manage", "offer", "version")},
        **{url(name): "admin" for name in ("budgets", "ceilings", "organisations", "new-organisation")},
        **{url(name, buyer.organisation.pk): "admin" for name in ("top-up", "new-member")},
    }
    clients = {role: signed_in(user) for role, user in users.items()}
    for address, roles in allowed.items():
        assert Client().get(address).url.startswith("/sign-in/")
        for role, client in clients.items():
            response = client.get(address)
            assert response.status_code in ((200,) if role in roles else (403, 404)), (address, role)
            assert MARKUP.encode() not in response.getvalue(), address


def test_an_admin_sees_no_note_or_draft(provider, admin):
    dataset = factories.dataset(provider)
    dataset.uploads.update(notes=["A note that quotes a row"])
    factories.dataset(provider, schema=None, title="A secret draft", ledger=dataset.ledger_id)
    assert "quotes a row" in signed_in(provider).get(url("manage", dataset.pk)).text
    for address in (url("budgets"), url("ledger", dataset.ledger_id), url("listing", dataset.pk)):
        page = signed_in(admin).get(address).text
        assert dataset.title in page
        assert "quotes a row" not in page
        assert "secret draft" not in page


@pytest.mark.parametrize("resale", [False, True])
def test_two_clicks_place_one_order(buyer, resale):
    dataset, client = factories.dataset(), signed_in(buyer)
    address = url("buy", dataset.pk, "synthetic-table")
    if resale:
        address = url("resale", factories.release(factories.buyer(), dataset).pk)
    form = accepted(client, address)
    assert client.post(address, form).url == client.post(address, form).url
    assert wallet_of(buyer.organisation).available == 10_000 - 110


def test_no_order_is_placed_without_the_licence_or_at_a_price_not_shown(provider, buyer):
    dataset, client = factories.dataset(provider), signed_in(buyer)
    address = url("buy", dataset.pk, "synthetic-table")
    form = accepted(client, address)
    assert "required" in client.post(address, form | {"accept": ""}).text
    assert "required" in client.post(address, form | {"key": ""}).text
    update_offer(provider, dataset, base_price=500)
    assert "has just changed" in client.post(address, form).text
    assert not Order.objects.exists()


def test_a_bad_order_is_explained_and_keeps_what_was_typed(buyer):
    address = url("buy", factories.dataset().pk, "synthetic-table")
    for epsilon, message in {"0": "between", "-1": "between", "NaN": "between", "3": "does not fit"}.items():
        page = signed_in(buyer).get(address, {"epsilon": epsilon, "rows": 77}).text
        assert message in page
        assert 'value="77"' in page
        assert "Place the order" not in page
    assert "too few credits" in signed_in(factories.buyer(credits=1)).get(address).text


def test_a_new_products_options_become_a_form():
    class Later(Options):
        label: str
        k: int = 3
        method: Literal["grid", "tree"] = "grid"
        columns: tuple[str, ...] | None = None
        where: dict[str, str] | None = None

        @classmethod
        def hints(cls, schema):
            return {"label": Hint(["plan"]), "columns": Hint(["age"])}

    schema = Schema.parse(factories.SCHEMA)
    form = OptionsForm(
        Later, schema, data={"label": "plan", "method": "tree", "columns": ["age"], "where": '{"plan": "plus"}'}
    )
    assert form.is_valid()
    assert Later(**form.options) == Later(label="plan", method="tree", columns=("age",), where={"plan": "plus"})
    wrong = {"k": "x", "method": "other", "columns": ["plan"], "where": "{"}
    assert set(OptionsForm(Later, schema, data=wrong).errors) == {"label", *wrong}


def test_only_the_provider_decides_and_only_the_buyer_cancels(provider, buyer):
    dataset = factories.dataset(provider, approval="manual")
    for action, by, other, status in [
        ("reject", provider, buyer, "rejected"),
        ("cancel", buyer, provider, "cancelled"),
        ("approve", provider, buyer, "queued"),
    ]:
        order = factories.order(buyer, dataset)
        assert signed_in(other).post(url(action, order.pk)).status_code == 403
        assert signed_in(by).get(url(action, order.pk)).status_code == 405
        signed_in(by).post(url(action, order.pk))
        assert Order.objects.get(pk=order.pk).status == status


def test_a_cap_rises_only_with_an_admins_consent(provider, admin):
    ledger = factories.dataset(provider).ledger
    asking = signed_in(provider).post(url("cap", ledger.pk), {"epsilon_cap": 6, "reason": "More buyers"})
    signed_in(provider).post(url("cap", ledger.pk), asking.context["confirming"])
    consent = url("consent", CapRequest.objects.get().pk)
    assert signed_in(provider).post(consent).status_code == 403
    assert "More buyers" in signed_in(admin).get(url("budgets")).text
    signed_in(admin).post(consent)
    assert "with the consent of admin" in signed_in(admin).get(url("ledger", ledger.pk)).text


def test_a_provider_adds_a_version(provider):
    dataset, client = factories.dataset(provider), signed_in(provider)
    review = client.post(url("version", dataset.pk), {"file": factories.csv_file(rows=50), "mode": "append"}).url
    factories.run_jobs()
    client.post(review)
    factories.run_jobs()
    assert "Version 2" in client.get(url("manage", dataset.pk)).text


def test_a_token_is_shown_once_and_can_be_revoked(buyer):
    client = signed_in(buyer)
    secret = client.post(url("tokens"), {"name": "Laptop"}).context["secret"]
    assert user_for_token(secret) == buyer
    assert secret not in client.get(url("tokens")).text
    client.post(url("revoke", buyer.tokens.get().pk))
    assert user_for_token(secret) is None


def test_an_admin_sets_up_a_buyer_who_can_sign_in(admin):
    client, newcomer = signed_in(admin), Client()
    client.post(url("new-organisation"), {"name": "Newcomers"})
    made, sign_in = Organisation.objects.get(name="Newcomers"), {"username": "new", "password": factories.PASSWORD}
    client.post(url("new-member", made.pk), sign_in | {"buyer": "on"})
    client.post(url("top-up", made.pk), {"amount": "1250.50"})
    newcomer.post("/sign-in/", sign_in | {"login": "new"})
    assert "1,250.50" in newcomer.get(url("wallet")).text


def test_more_rows_cost_no_credits_and_the_wallet_shows_one_payment(buyer):
    client = signed_in(buyer)
    address = url("derive", factories.release(buyer, factories.dataset()).pk, "synthetic-table") + "?rows=25"
    client.post(address, accepted(client, address))
    more = factories.finished(Order.objects.get(kind="derived"))
    assert len(client.get(url("download", more.release_id, "data.csv")).getvalue().splitlines()) == 26
    assert [transfer.kind for transfer in client.get(url("wallet")).context["rows"]] == ["payment", "top_up"]
