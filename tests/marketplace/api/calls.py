"""Calling the API as a user would: with a token, and JSON or a form."""

import json

from django.apps import apps
from django.core.files.storage import default_storage
from django.test import Client

from marketplace.accounts.services import issue_token
from tests.support import factories


class Api:
    def __init__(self, user=None, token=None):
        token = issue_token(user, "tests")[1] if user else token
        self.client = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"} if token else {})

    def call(self, method, path, body=None, **headers):
        text = body if isinstance(body, str) else "" if body is None else json.dumps(body)
        url = path if path.startswith(("/", "http")) else f"/api/v1/{path}"
        return self.client.generic(method, url, text, "application/json", headers=headers)

    def get(self, path, **headers):
        return self.call("GET", path, **headers)

    def post(self, path, body=None, **headers):
        return self.call("POST", path, body, **headers)

    def form(self, path, **fields):
        return self.client.post(f"/api/v1/{path}", {name: value for name, value in fields.items() if value is not None})

    def read(self, path):
        return ok(self.get(path))

    def rows(self, path):
        return self.read(path)["results"]

    def upload(self, **fields):
        given = {"file": factories.csv_file(), "schema": json.dumps(factories.SCHEMA), "title": "Customers"}
        return self.form("datasets/", **given | {"epsilon_cap": 4, "fresh_budget": True} | fields)

    def order(self, listed, path="orders/", **fields):
        return self.post(path, {"dataset": str(listed.pk), "product": "synthetic-table", "epsilon": 1} | fields)


def ok(response, status=200):
    assert response.status_code == status, response.content
    return response.json()


def problem(response, status):
    body = ok(response, status)
    assert response["Content-Type"] == "application/problem+json"
    assert body["status"] == status
    assert body["type"]
    assert body["title"]
    assert body["detail"]
    return body


def everything_stored():
    """Every row and every file, to show that a refusal changed nothing."""
    rows = {model.__name__: list(model.objects.order_by("pk").values()) for model in apps.get_models()}
    return rows, sorted(default_storage.base_location.rglob("*/*/*"))
