import re
import time
from importlib import import_module

import pytest
from allauth.mfa.models import Authenticator
from allauth.mfa.totp.internal.auth import format_hotp_value, hotp_value
from click.testing import CliRunner
from django.apps import apps
from django.core import mail
from django.core.cache.backends import locmem
from django.db import IntegrityError, transaction
from django.test import Client

from marketplace.accounts.models import Event, User
from marketplace.accounts.services import create_admin
from marketplace.cli import stoa
from mechanisms.errors import InputError
from tests.marketplace.accounts.steps import (
    committing,
    is_signed_in,
    mailed_path,
    post_sign_up,
    reauthenticated,
    sign_in,
    sign_up,
)
from tests.support import factories

ADDRESS, NEW_PASSWORD = "old@acme.example", "another long passphrase"


def add_address(client):
    client.post("/account/email/", {"email": ADDRESS, "action_add": ""})


def reset_password(**headers):
    client = Client(headers=headers)
    with committing():
        client.post("/account/password/reset/", {"email": ADDRESS})
    link = mailed_path(ADDRESS)
    client.post(client.get(link).url, {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD})
    return client, link


def code_for(secret, steps_ahead=0):
    return format_hotp_value(hotp_value(secret, int(time.time()) // 30 + steps_ahead))


def turn_on_two_factors(client):
    secret = client.get("/account/two-factor/totp/activate/").context["form"].secret
    client.post("/account/two-factor/totp/activate/", {"code": code_for(secret)})
    return secret, client.get("/account/two-factor/recovery-codes/download/").text.split()


def test_a_user_with_no_address_signs_in_adds_one_and_resets_their_password(buyer):
    add_address(sign_in(buyer))
    assert not mail.outbox  # it asks for the password first
    add_address(client := reauthenticated(buyer))
    assert is_signed_in(sign_in(buyer))
    assert User.objects.get(pk=buyer.pk).email == ""  # no order's mail goes to an unproven address
    client.post(mailed_path(ADDRESS))
    assert User.objects.get(pk=buyer.pk).email == ADDRESS
    _, link = reset_password()
    assert not is_signed_in(client)
    assert not is_signed_in(sign_in(buyer))
    assert is_signed_in(sign_in(buyer, NEW_PASSWORD))
    assert Client().get(link, follow=True).context["token_fail"]


def test_stored_users_whose_names_differ_only_in_case_both_sign_in(buyer, provider):
    User.objects.filter(pk=provider.pk).update(username=buyer.username.upper())
    User.objects.update(folded_name=None)
    import_module("marketplace.accounts.migrations.0006_fold_names_and_free_addresses").fold_names(apps, None)
    for name in (buyer.username, buyer.username.upper()):
        assert sign_in(name).get("/account/").context["user"].username == name
    assert sign_in(buyer.username.title()).get("/account/").context["user"] == buyer


@pytest.mark.parametrize(("name", "other_case"), [("ann", "Ann"), ("émile", "ÉMILE"), ("straße", "STRASSE")])
def test_a_name_in_another_case_is_the_same_user(admin, name, other_case):
    user = create_admin(name, factories.PASSWORD)
    assert sign_in(other_case).get("/account/").context["user"] == user
    assert "already exists" in post_sign_up(Client(), username=other_case).text
    with pytest.raises(InputError, match="already exists"):
        create_admin(other_case, factories.PASSWORD)
    with pytest.raises(IntegrityError), transaction.atomic():  # as for the loser of a race
        User.objects.create(username=other_case)
    for _ in range(5):
        sign_in(other_case, "wrong")
    assert not is_signed_in(sign_in(name))


def test_changing_a_password_takes_the_old_one(buyer):
    client, new = sign_in(buyer), {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    for old, is_changed in (("wrong", False), (factories.PASSWORD, True)):
        client.post("/account/password/change/", new | {"oldpassword": old})
        assert is_signed_in(sign_in(buyer, NEW_PASSWORD)) == is_changed


def test_no_mail_takes_anything_from_the_host_header(buyer, settings):
    settings.ALLOWED_HOSTS = ["*"]
    add_address(reauthenticated(buyer, host="steered.example"))
    Client().post(mailed_path(ADDRESS), {"password": factories.PASSWORD})
    reset_password(host="steered.example")
    sign_up(host="steered.example")
    assert len(mail.outbox) >= 3
    for sent in mail.outbox:
        assert "steered" not in sent.subject + sent.body
        assert set(re.findall(r"https?://[^/\s]*\w", sent.body)) == {"https://stoa.example"}


@pytest.mark.parametrize("is_shared", [True, False])
def test_five_wrong_passwords_lock_a_name_in_every_process(buyer, provider, settings, is_shared):
    if not is_shared:  # the twin: Django's default cache forgets
        settings.CACHES = {"default": {"BACKEND": "django.core.cache.backends.locmem.LocMemCache"}}
    for _ in range(5):
        sign_in(buyer, "wrong")
    locmem.LocMemCache("", {}).clear()  # what another process would lack
    assert is_signed_in(sign_in(buyer)) != is_shared
    assert is_signed_in(sign_in(provider))


def test_behind_a_proxy_each_visitor_has_their_own_limit(buyer, settings):
    settings.ALLAUTH_TRUSTED_PROXY_COUNT = 1
    for attempt in range(10):
        sign_in(f"nobody{attempt}", x_forwarded_for=f"198.51.100.{attempt}, 192.0.2.1")
    assert not is_signed_in(sign_in(buyer, x_forwarded_for="192.0.2.2, 192.0.2.1"))
    assert is_signed_in(sign_in(buyer, x_forwarded_for="192.0.2.2"))


def test_two_factors_take_a_code_or_a_recovery_code_and_each_works_once(buyer):
    secret, recovery_codes = turn_on_two_factors(reauthenticated(buyer))
    for code in (code_for(secret, 1), recovery_codes[0]):
        for is_fresh in (True, False):
            client = sign_in(buyer)
            assert not is_signed_in(client)
            client.post("/account/two-factor/authenticate/", {"code": code})
            assert is_signed_in(client) == is_fresh


def test_no_mailed_link_gets_round_two_factors(buyer):
    turn_on_two_factors(client := reauthenticated(buyer))
    add_address(client)
    halfway = sign_in(buyer)
    halfway.post(mailed_path(ADDRESS), {"password": factories.PASSWORD})
    assert not is_signed_in(halfway)
    assert not is_signed_in(reset_password()[0])
    assert sign_in(buyer, NEW_PASSWORD).get("/account/two-factor/authenticate/").status_code == 200
    assert not is_signed_in(sign_in(buyer, NEW_PASSWORD))


def test_an_operator_resets_one_users_two_factors_on_record(buyer, provider, monkeypatch):
    def reset(username):
        return CliRunner().invoke(stoa, ["reset-two-factor", username])

    monkeypatch.setattr("marketplace.cli.accounts.set_up_django", lambda: None)
    for user in (buyer, provider):
        turn_on_two_factors(reauthenticated(user))
    assert not is_signed_in(sign_in(buyer))
    assert reset(buyer.username).exit_code == 0
    assert is_signed_in(sign_in(buyer))
    assert not is_signed_in(sign_in(provider))
    assert not Authenticator.objects.filter(user=buyer).exists()  # the lost recovery codes would come back
    assert "has not set up two-factor" in reset(buyer.username).stderr
    assert 'no user "nobody"' in reset("nobody").stderr
    assert Event.objects.get(action="turned off two-factor sign-in").subject_id == str(buyer.pk)
