"""What a visitor does to get in."""

import re

from django.core import mail
from django.test import Client, TestCase

from marketplace.accounts import addresses
from marketplace.accounts.models import User
from tests.support.factories import PASSWORD


def mailed_path(to):
    """Of the link in the last mail to this address."""
    body = next(sent for sent in reversed(mail.outbox) if sent.to == [to]).body
    return re.search(r"https?://[^/\s]+(/\S*)", body)[1]


def committing():
    return TestCase.captureOnCommitCallbacks(execute=True)


def with_address(user):
    addresses.set_verified(user, f"{user.username}@example.org")
    return user


def post_sign_up(client, follow=False, **given):
    form = {"organisation": "Acme", "roles": "buyer", "username": "ann", "email": "ann@acme.example"}
    return client.post("/sign-up/", form | {"password1": PASSWORD} | given, follow=follow)


def sign_up(username="ann", organisation="Acme", verify=True, **headers):
    client, email = Client(headers=headers), f"{username}@acme.example"
    assert post_sign_up(client, organisation=organisation, username=username, email=email).status_code == 302
    if verify:
        client.post(mailed_path(email))
    return client, User.objects.get(username=username)


def sign_in(user, password=PASSWORD, **headers):
    client = Client(headers=headers)
    client.post("/sign-in/", {"login": str(user), "password": password})
    return client


def reauthenticated(user, **headers):
    client = sign_in(user, **headers)
    client.post("/account/reauthenticate/", {"password": PASSWORD})
    return client


def is_signed_in(client):
    return client.get("/account/").status_code == 200
