"""Whatever is sent twice is carried out once."""

import re
from datetime import timedelta

import pytest
from django.test import Client
from django.utils import timezone

from marketplace.accounts import submissions
from marketplace.accounts.models import Event, Submission
from marketplace.billing import services as billing
from marketplace.billing.models import Transfer
from marketplace.datasets.models import Dataset
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.marketplace.portal.pages import url
from tests.support import factories

KEY = {"Idempotency-Key": "invoice-17"}


def browser_of(user):
    browser = Client(enforce_csrf_checks=True, raise_request_exception=False)
    browser.force_login(user)
    return browser


def filled(browser, page, **typed):
    """What one showing of a page's form sends."""
    return typed | {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', browser.get(page).text)[1]}


def credits_of(user):
    return billing.wallet_of(user.organisation).available


def test_a_top_up_sent_again_is_credited_once_and_one_from_a_new_page_is_another(admin, provider):
    browser, page = browser_of(admin), url("top-up", provider.organisation.pk)
    one, other = filled(browser, page, amount=50), filled(browser, page, amount=50, memo="More")
    first, again = browser.post(page, one), browser.post(page, one, follow=True)
    assert again.redirect_chain == [(first.url, 302)]
    assert "already sent" in again.text
    assert credits_of(provider) == 50
    browser.post(page, other)
    assert credits_of(provider) == 100


@pytest.mark.parametrize("memo", ["INV-1", ""])
def test_a_retyped_top_up_is_credited_only_once_it_is_confirmed(admin, provider, memo):
    browser, page = browser_of(admin), url("top-up", provider.organisation.pk)

    def send(**more):
        return browser.post(page, filled(browser, page, amount=2000, memo=memo, **more))

    send()
    asking = send()
    assert ("Nothing was added" in asking.text, "Idempotency" in asking.text) == (True, False)
    assert credits_of(provider) == 2000
    tick = re.search(r'type="checkbox" name="repeats" value="(.*?)">', asking.text)[1]
    assert send(repeats=tick).status_code == 302
    assert "Nothing was added" in send(repeats=tick).text  # one confirmation, one top-up
    assert credits_of(provider) == 4000


def test_without_the_claim_the_same_resend_is_credited_twice(admin, provider, monkeypatch):
    monkeypatch.setattr(submissions, "claim", lambda *_: None)
    monkeypatch.setattr(billing, "RESEND_MINUTES", 0)
    browser, page = browser_of(admin), url("top-up", provider.organisation.pk)
    sent = filled(browser, page, amount=50)
    for _ in range(2):
        browser.post(page, sent)
    assert credits_of(provider) == 100


def test_reloading_after_making_a_token_makes_no_second_and_stores_no_secret(buyer):
    browser = browser_of(buyer)
    sent = filled(browser, url("tokens"), name="Laptop")
    secret = browser.post(url("tokens"), sent).context["secret"]
    again = browser.post(url("tokens"), sent, follow=True)
    assert buyer.tokens.count() == 1
    assert "already sent" in again.text
    assert secret not in again.text + str(everything_stored())


def test_every_form_that_creates_something_is_safe_to_send_twice(admin, provider, buyer):
    factories.release(buyer, factories.dataset(provider), product="clusters", options={"k": 2})
    service = {"name": "Cafes", "url": "https://places.invalid/collections/cafes"}
    service |= {"name_property": "name", "category_property": "amenity"}
    for user, page, typed in (
        (admin, url("pay-out", provider.organisation.pk), {"amount": 5, "reference": "A"}),
        (admin, url("new-organisation"), {"name": "New"}),
        (admin, url("ceilings"), {"epsilon": 5, "delta": 0}),
        (admin, url("location-services"), service),
        (buyer, url("members"), {"email": "new@example.org", "buyer": "on"}),
    ):
        browser = browser_of(user)
        sent = filled(browser, page, **typed)
        first, events = browser.post(page, sent), Event.objects.count()
        assert first.status_code == 302, first.context["form"].errors
        assert (browser.post(page, sent).url, Event.objects.count()) == (first.url, events)


def test_an_upload_sent_again_makes_one_draft(provider):
    browser = browser_of(provider)
    sent = filled(browser, url("upload"), title="Customers", epsilon_cap=4, fresh_budget="on")
    sent = {field.name: field.value() for field in browser.get(url("upload")).context["form"] if field.value()} | sent
    first, again = (browser.post(url("upload"), sent | {"file": factories.csv_file()}) for _ in range(2))
    assert first.url == again.url == url("manage", Dataset.objects.get().pk)


def test_a_refused_form_can_be_sent_again_once_the_cause_is_gone(admin, provider, buyer):
    browser, page = browser_of(admin), url("pay-out", provider.organisation.pk)
    sent = filled(browser, page, amount=5, reference="A")
    assert "unpaid earnings" in browser.post(page, sent).text
    factories.release(buyer, factories.dataset(provider), product="clusters", options={"k": 2})
    browser.post(page, sent)
    assert billing.wallet_of(provider.organisation).paid_out == 5


def test_a_form_that_broke_off_after_its_deed_is_not_carried_out_again(admin, provider, monkeypatch):
    browser, page = browser_of(admin), url("top-up", provider.organisation.pk)
    sent = filled(browser, page, amount=50)
    with monkeypatch.context() as patch:
        patch.setattr("marketplace.portal.views.organisations.done", lambda *_: 1 / 0)
        assert browser.post(page, sent).status_code == 500
    Submission.objects.update(created_at=timezone.now() - submissions.PATIENCE)
    assert "Look whether it took effect" in browser.post(page, sent).text
    assert credits_of(provider) == 50


def test_a_call_sent_again_with_its_key_gets_the_first_answer(admin, provider, buyer):
    api, path = Api(admin), f"organisations/{provider.organisation.pk}/top-ups/"
    problem(api.post(path, {"amount": 0}, **KEY), 400)  # a refusal does not use the key up
    first = ok(api.post(path, {"amount": 50, "memo": "May"}, **KEY), 201)
    before = everything_stored()
    assert ok(api.post(path, {"memo": "May", "amount": 50}, **KEY), 201) == first
    problem(api.post(path, {"amount": 51, "memo": "May"}, **KEY), 409)
    problem(api.post(f"organisations/{buyer.organisation.pk}/top-ups/", {"amount": 50, "memo": "May"}, **KEY), 409)
    assert problem(api.post(path, {"amount": 1}, **{"Idempotency-Key": "k" * 256}), 400)["field"] == "Idempotency-Key"
    assert everything_stored() == before
    problem(Api(buyer).post(path, {"amount": 50, "memo": "May"}, **KEY), 403)
    ok(api.post(path, {"amount": 50, "memo": "May"}, **{"Idempotency-Key": "another"}), 201)
    assert credits_of(provider) == 100


def test_a_payout_sent_again_with_its_key_gets_the_first_answer(admin, provider, buyer):
    factories.release(buyer, factories.dataset(provider), product="clusters", options={"k": 2})
    api, path = Api(admin), f"organisations/{provider.organisation.pk}/payouts/"
    first, again = (ok(api.post(path, {"amount": 5, "reference": "A"}, **KEY), 201) for _ in range(2))
    assert first == again
    assert Transfer.objects.filter(kind="payout").count() == 1


def test_a_call_that_fails_half_way_leaves_nothing_so_its_resend_is_carried_out(admin, provider, monkeypatch):
    api, path = Api(admin), f"organisations/{provider.organisation.pk}/top-ups/"
    api.client.raise_request_exception = False
    with monkeypatch.context() as patch:
        patch.setattr(submissions, "finish", lambda *_: 1 / 0)
        problem(api.post(path, {"amount": 50}, **KEY), 500)
    ok(api.post(path, {"amount": 50}, **KEY), 201)
    assert credits_of(provider) == 50


@pytest.mark.parametrize(
    ("minutes", "second", "status"),
    [(9, {}, 409), (11, {}, 201), (0, {"memo": "June"}, 201), (0, {"amount": 51}, 201)],
)
def test_with_no_key_only_the_same_top_up_soon_after_is_refused(admin, provider, monkeypatch, minutes, second, status):
    api, path = Api(admin), f"organisations/{provider.organisation.pk}/top-ups/"
    first, later = ok(api.post(path, {"amount": 50}), 201), timezone.now() + timedelta(minutes=minutes)
    monkeypatch.setattr(timezone, "now", lambda: later)
    answer = ok(api.post(path, {"amount": 50} | second), status)
    if status == 409:
        assert first["id"] in answer["detail"]
        assert credits_of(provider) == 50
