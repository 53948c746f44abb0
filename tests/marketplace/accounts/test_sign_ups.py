import re
import runpy
from uuid import uuid4

import pytest
from django.core import mail
from django.test import Client

from marketplace.accounts import settings as account_settings
from marketplace.accounts.models import Event, Organisation, User
from marketplace.accounts.services import issue_token
from marketplace.portal.urls import urlpatterns
from tests.marketplace.accounts.steps import is_signed_in, post_sign_up, sign_in, sign_up, with_address
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories

OPEN_TO_ALL = {"sign-out", "account", "invitation", "health"}


def test_a_sign_up_sees_nothing_until_an_admin_approves_it(admin, django_capture_on_commit_callbacks):
    listed = factories.dataset(title="Secret title")
    with_address(admin)
    with django_capture_on_commit_callbacks(execute=True):
        client, user = sign_up()
    assert "https://stoa.example/admin/sign-ups/" in mail.outbox[-1].body
    for page in urlpatterns:
        if page.name not in OPEN_TO_ALL:
            address = "/" + re.sub("<.*?>", str(uuid4()), str(page.pattern))
            answer = client.get(address)
            answer = client.post(address) if answer.status_code == 405 else answer
            assert "Waiting for approval" in answer.text, address
    api = Api(token=issue_token(user, "never offered")[1])
    problem(api.get("datasets/"), 401)

    with django_capture_on_commit_callbacks(execute=True):
        ok(Api(admin).post(f"sign-ups/{user.organisation.pk}/approve/"))
    assert (mail.outbox[-1].to, "approved" in mail.outbox[-1].subject) == ([user.email], True)
    assert listed.title in client.get("/").text
    assert (api.read("me/")["is_buyer"], api.read("me/")["is_provider"]) == (True, False)
    assert Event.objects.filter(by=admin, action="approved an organisation", subject_name="Acme").exists()


def test_an_unverified_sign_up_can_neither_sign_in_nor_be_approved(admin):
    client, user = sign_up(verify=False)
    assert not is_signed_in(client)
    assert not is_signed_in(sign_in(user))
    assert [row["is_verified"] for row in Api(admin).rows("sign-ups/")] == [False]
    assert "not verified" in problem(Api(admin).post(f"sign-ups/{user.organisation.pk}/approve/"), 409)["detail"]


def test_signing_up_again_gets_no_second_organisation(admin, buyer):
    _, user = sign_up(organisation=buyer.organisation.name.upper())
    assert "already here" in problem(Api(admin).post(f"sign-ups/{user.organisation.pk}/approve/"), 409)["detail"]
    again = {"organisation": "B", "roles": "buyer", "username": "b", "email": user.email}
    assert Client().post("/sign-up/", again | {"password1": factories.PASSWORD}).status_code == 302
    assert not Organisation.objects.filter(name="B").exists()


def test_declining_frees_the_username_and_cannot_reach_an_approved_organisation(admin, buyer):
    client, user = sign_up()
    assert Api(admin).post(f"sign-ups/{user.organisation.pk}/decline/").status_code == 204
    assert not is_signed_in(client)
    assert sign_up(verify=False)[1].pk != user.pk
    problem(Api(admin).post(f"sign-ups/{buyer.organisation.pk}/decline/"), 404)


@pytest.mark.parametrize("decision", ["approve", "decline"])
def test_only_an_admin_decides(buyer, decision):
    waiting = sign_up()[1].organisation
    problem(Api(buyer).post(f"sign-ups/{waiting.pk}/{decision}/"), 403)
    assert sign_in(buyer).post(f"/admin/sign-ups/{waiting.pk}/{decision}/").status_code == 403


def test_a_refused_sign_up_keeps_what_was_typed(client):
    form = {"organisation": "Acme", "roles": "buyer", "username": "ann", "email": "a@acme.example", "password1": "123"}
    page = client.post("/sign-up/", form).text
    assert all(shown in page for shown in ("too short", 'value="Acme"', 'value="a@acme.example"', "checked"))
    assert not Organisation.objects.exists()


@pytest.mark.parametrize(("value", "is_open"), [("", True), ("true", True), ("false", False)])
def test_a_setting_closes_sign_up_but_not_invitations(client, buyer, settings, monkeypatch, value, is_open):
    monkeypatch.setenv("STOA_OPEN_SIGN_UP", value)
    settings.STOA_OPEN_SIGN_UP = runpy.run_path(account_settings.__file__)["STOA_OPEN_SIGN_UP"]
    assert ("/sign-up/" in client.get("/sign-in/").text) == is_open
    assert ("Sign-up is closed" in post_sign_up(client).text) != is_open
    assert User.objects.filter(username="ann").exists() == is_open
    ok(Api(buyer).post("invitations/", {"email": "bo@acme.example", "buyer": True}), 201)
