from datetime import timedelta
from importlib import import_module

import pytest
from django.apps import apps
from django.core import mail
from django.test import Client
from django.utils import timezone

from marketplace.accounts import addresses, invitations, services
from marketplace.accounts.models import Organisation, User
from marketplace.orders.endings import end
from tests.marketplace.accounts.steps import (
    committing,
    is_signed_in,
    mailed_path,
    post_sign_up,
    reauthenticated,
    sign_in,
    sign_up,
    with_address,
)
from tests.support import factories

TYPO, NEW_PASSWORD = "typo@acme.example", "another long passphrase"


def mistype(user):
    client = reauthenticated(user)
    client.post("/account/email/", {"email": TYPO, "action_add": ""})
    return client


def gets_a_reset_link(address):
    mail.outbox.clear()
    with committing():
        Client().post("/account/password/reset/", {"email": address})
    return bool(mail.outbox)


def test_no_reset_link_goes_to_an_address_that_is_not_verified(buyer, provider):
    mistype(buyer)
    assert not gets_a_reset_link(TYPO)
    assert not gets_a_reset_link(sign_up(verify=False)[1].email)
    assert gets_a_reset_link(with_address(provider).email)


@pytest.mark.parametrize("at_sign_up", [True, False])
def test_the_holder_of_a_mistyped_address_cannot_verify_it(buyer, provider, at_sign_up):
    post_sign_up(Client(), email=TYPO) if at_sign_up else mistype(buyer)
    link = mailed_path(TYPO)
    for stranger in (Client(), sign_in(provider), sign_up("other", verify=False)[0]):
        assert "is required" in stranger.post(link).text
        assert "not the account" in stranger.post(link, {"password": "a guess"}).text
    assert not gets_a_reset_link(TYPO)
    Client().post(link, {"password": factories.PASSWORD})
    assert gets_a_reset_link(TYPO)


def test_an_unverified_address_is_told_nothing_even_as_the_primary_one(buyer):
    dataset, client = factories.dataset(approval="manual"), mistype(buyer)
    mail.outbox.clear()
    with committing():
        client.post("/account/email/", {"email": TYPO, "action_primary": ""})
        assert User.objects.get(pk=buyer.pk).email == TYPO
        client.post("/account/reauthenticate/code/", {"recipient": TYPO})
        end(factories.order(buyer, dataset), ["awaiting_approval"], "rejected")
        new = {"password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
        client.post("/account/password/change/", new | {"oldpassword": factories.PASSWORD})
    assert is_signed_in(sign_in(buyer, NEW_PASSWORD))
    assert not mail.outbox


def test_a_change_of_address_is_told_to_the_old_one_which_then_resets_nothing(buyer):
    old = with_address(buyer).email
    with committing():
        mistype(buyer).post(mailed_path(TYPO))
    assert [TYPO in sent.body for sent in mail.outbox if sent.to == [old]] == [True]
    assert not gets_a_reset_link(old)


def test_typing_an_address_does_not_keep_it_from_its_holder():
    post_sign_up(Client(), username="squatter")
    assert sign_up()[1].verified_email == "ann@acme.example"


def test_a_removed_members_address_can_join_again(admin, buyer, provider):
    address = with_address(buyer).email
    services.deactivate(admin, buyer)
    assert not gets_a_reset_link(address)
    assert invitations.accept(invitations.invite(provider, address, provider=True), "back", NEW_PASSWORD).verified_email


def test_the_upgrade_frees_the_addresses_of_removed_members_alone(buyer, provider):
    removed, kept = with_address(buyer).email, with_address(provider).email
    User.objects.filter(pk=buyer.pk).update(is_active=False)
    migration = import_module("marketplace.accounts.migrations.0006_fold_names_and_free_addresses")
    migration.free_removed_members_addresses(apps, None)
    assert (addresses.is_verified(removed), addresses.is_verified(kept)) == (False, True)


def test_a_mistyped_sign_up_is_replaced_by_its_correction_alone():
    post_sign_up(Client(), organisation="Amce", email=TYPO)
    assert "already exists" in post_sign_up(Client(), password1=NEW_PASSWORD).text
    assert is_signed_in(sign_up()[0])
    assert [each.name for each in Organisation.objects.all()] == ["Acme"]
    assert Client().post(mailed_path(TYPO), {"password": factories.PASSWORD}).status_code == 404


@pytest.mark.parametrize("is_verified", [True, False])
def test_only_an_unverified_sign_up_loses_its_name_in_time(buyer, is_verified):
    first = sign_up(verify=is_verified)[1]
    User.objects.update(date_joined=timezone.now() - timedelta(days=3))
    post_sign_up(Client(), email="new@acme.example", password1=NEW_PASSWORD)
    assert User.objects.filter(pk=first.pk).exists() == is_verified
    assert "already exists" in post_sign_up(Client(), username=buyer.username).text
