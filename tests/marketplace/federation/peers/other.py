"""Playing another node in this process."""

from datetime import timedelta
from unittest.mock import patch

from django.test import Client, override_settings
from django.utils import timezone

from marketplace.federation.peers import keys, signing

PATH = "/federation/v1/listings"


def as_node(name):
    return override_settings(SECRET_KEY=name * 32)


def public_key_of(name):
    with as_node(name):
        return keys.own_public_key()


def signed(body=b"{}", sender="clinic", to=None, path=PATH, age=timedelta(0)):
    receiver, request = to or keys.own_public_key(), signing.Request(f"http://testserver{path}", {})
    with as_node(sender), patch.object(timezone, "now", return_value=timezone.now() - age):
        signing.sign_request(request, body, receiver)
    return request.headers


def post(headers, body=b"{}"):
    return Client(enforce_csrf_checks=True).post(PATH, body, "application/json", headers=headers)
