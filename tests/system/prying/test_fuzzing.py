"""Schemathesis, over WSGI in this process. STOA_TEST_THOROUGH makes it try many more cases."""

from unittest.mock import patch

import pytest
import schemathesis
from django.core import signals
from django.core.handlers.wsgi import WSGIHandler
from django.db import close_old_connections, transaction
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.core.failures import FailureGroup
from schemathesis.specs.openapi import checks

from tests.support.machine import THOROUGH
from tests.system.prying.rules import RULES
from tests.system.prying.walk import Walker

pytestmark = pytest.mark.django_db

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_headers_conformance,
    checks.response_schema_conformance,
]


@pytest.fixture(scope="module")
def walker(world_with):
    signals.request_started.disconnect(close_old_connections)  # as Django's own client does, to stay in a transaction
    signals.request_finished.disconnect(close_old_connections)
    with world_with(products=()) as world:
        yield Walker(world)
    signals.request_started.connect(close_old_connections)
    signals.request_finished.connect(close_old_connections)


@pytest.fixture(scope="module")
def document(walker):
    return schemathesis.openapi.from_wsgi("/api/v1/schema/", WSGIHandler())


def targets(walker, document):
    """Each operation, with a real id and the token of someone who may use it, so that its input is read."""
    operations = [each.ok() for each in document.get_all_operations()]
    found = {}
    for route, methods, subject, who in RULES:
        if route.startswith("api:") and who:
            path, named = walker.path_of(route, subject), {"id": walker.world.subjects.get(subject), "name": "data.csv"}
            for operation in operations:
                if operation.method.upper() in methods and operation.path.format(**named) == path:
                    ids = {name: value for name, value in named.items() if f"{{{name}}}" in operation.path}
                    found.setdefault(operation.label, (operation, ids, walker.world.tokens[who[0]]))
    assert len(found) == len(operations)
    return found


def fuzz(operation, ids, token, order):
    def check(case):
        case.path_parameters = ids
        if operation.path.endswith(("/quotes/", "/orders/")) and isinstance(case.body, dict) and len(case.body) % 2:
            # A made-up id ends the call at once, so half of the orders name something real.
            case.body = order | {
                name: case.body[name] for name in ("epsilon", "options", "version") if name in case.body
            }
        with transaction.atomic():
            response = case.call(headers={"Authorization": f"Bearer {token}"}, base_url="http://testserver")
            transaction.set_rollback(True)
        case.validate_response(response, checks=CHECKS)

    takes_input = bool(list(operation.body) or {each.name for each in operation.query} - {"page", "page_size"})
    cases = operation.as_strategy()
    if takes_input:
        cases |= operation.as_strategy(generation_mode=GenerationMode.NEGATIVE)
    few = settings(
        max_examples=(100 if takes_input else 10) if THOROUGH else 4 if takes_input else 1,
        derandomize=True,
        database=None,
        deadline=None,
        phases=[Phase.generate],
        suppress_health_check=list(HealthCheck),
    )
    few(given(cases)(check))()


def test_no_call_fails_or_departs_from_the_document(walker, document, settings, subtests):
    settings.STOA_CALLS_PER_MINUTE = 10**6
    for label, target in targets(walker, document).items():
        with subtests.test(label):
            fuzz(*target, walker.bodies["api:order-list"])


def test_fuzzing_catches_a_departure(walker, document):
    with (
        patch("marketplace.api.fields.Credits.to_representation", return_value=1),
        pytest.raises(FailureGroup, match="violates schema"),
    ):
        fuzz(*targets(walker, document)["GET /api/v1/wallet/"], None)
