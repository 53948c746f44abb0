"""Asking for every route of the node as everyone, and leaving it as it was."""

import json
from dataclasses import dataclass
from http.cookies import SimpleCookie

from django.db import transaction
from django.test import Client
from django.urls import get_resolver, reverse

from tests.marketplace.federation.peers.other import signed
from tests.marketplace.portal.pages import signed_in
from tests.support.machine import THOROUGH
from tests.system.prying.rules import GROUPS, RULES, bodies

METHODS = ("GET", "POST", "PUT", "PATCH", "DELETE")


@dataclass(frozen=True)
class Answer:
    role: str
    method: str
    path: str
    status: int
    headers: dict
    content: bytes

    @property
    def text(self):
        return self.content.decode(errors="replace")

    @property
    def is_refusal(self):
        return self.status in (401, 403, 404, 405) or self.headers.get("Location", "").startswith("/sign-in/")

    def __repr__(self):
        return f"{self.role}: {self.method} {self.path} -> {self.status}"


def routes(patterns=None, path="", namespace=""):
    """Each route's name, or else its path, and the arguments that it takes."""
    for each in patterns or get_resolver().url_patterns:
        if hasattr(each, "url_patterns"):
            inner = f"{each.namespace}:" if each.namespace else namespace
            yield from routes(each.url_patterns, f"{path}{each.pattern}", inner)
        else:
            yield namespace + each.name if each.name else f"{path}{each.pattern}", each


class Walker:
    def __init__(self, world):
        self.world, self.client = world, Client(raise_request_exception=False)
        self.cookies = {role: signed_in(user).cookies for role, user in world.users.items()}
        self.routes, self.bodies = dict(routes()), bodies(world.subjects)

    def ask(self, role, method, path, body=None):
        """A call gets the role's token and a page its session. Whatever it changes is undone."""
        is_call, headers = path.startswith(("/api/", "/metrics", "/federation/")), {}
        text, kind = (
            (json.dumps(body or {}), "application/json") if is_call else ("", "application/x-www-form-urlencoded")
        )
        self.client.cookies = SimpleCookie(self.cookies.get(role, {}))
        if role in "Ff":
            headers = signed(text.encode(), "clinic" if role == "F" else "stranger", path=path)
        elif role != "N" and is_call:
            headers = {"Authorization": f"Bearer {self.world.tokens[role]}"}
        with transaction.atomic():
            response = self.client.generic(method, path, text, kind, headers=headers)
            content = response.getvalue()
            transaction.set_rollback(True)
        return Answer(role, method, path, response.status_code, dict(response.headers), content)

    def path_of(self, route, subject):
        pattern = self.routes[route]
        if not pattern.name:
            return f"/{route}"
        name = "data.csv" if route.endswith(("download", "file")) else "synthetic-table"
        given = {"name": name, "secret": self.world.secret, "key": "none", "uidb36": "0"}
        wanted = pattern.pattern.regex.groupindex
        return reverse(route, kwargs={each: given.get(each) or self.world.subjects[subject] for each in wanted})

    def walk(self, rules=RULES):
        """Each answer, and whether the rules allow it. A quick walk samples the methods that a rule does not name."""
        for turn, (route, methods, subject, who) in enumerate(rules):
            path, everyone = self.path_of(route, subject), GROUPS["anyone"] + "Ff" * route.startswith("federation")
            ruled = {method for other, some, *_ in RULES if other == route for method in some}
            own = ["GET"] if methods == ["*"] else methods
            asked = [(role, method) for method in own for role in everyone]
            others = [(role, method) for role in everyone for method in METHODS if method not in (*own, *ruled)]
            for role, method in asked + (others if THOROUGH else [others[turn * 7 % len(others)]]):
                answer = self.ask(role, method, path, self.bodies.get(route))
                if not (methods == ["*"] and role in who and answer.status == 405):
                    yield answer, role in who and (method in own or methods == ["*"])


def unruled():
    return {route for route, _ in routes()} ^ {route for route, *_ in RULES}


def breaches(walked):
    """503 is the health check's word for a node with no workers."""
    return [
        answer
        for answer, is_allowed in walked
        if answer.is_refusal == is_allowed or (answer.status >= 500 and answer.path != "/health/")
    ]
