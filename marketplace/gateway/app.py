"""The gateway's one call. It bypasses Django's handler and middleware, which log what a request holds."""

import re
from collections.abc import Iterable
from uuid import UUID
from wsgiref.types import StartResponse, WSGIEnvironment

import pydantic
from django.http import JsonResponse
from django.urls.converters import UUIDConverter

from marketplace.core.errors import Refusal
from marketplace.core.outages import outage_behind
from marketplace.core.problems import problem, unavailable
from marketplace.gateway.callers import Caller, Callers
from marketplace.gateway.counts import Tally
from marketplace.gateway.live import LiveGateways
from marketplace.jobs.services import FAULT, log_fault
from mechanisms.errors import InputError, explain
from mechanisms.lbs.anonymizer.messages import Ask
from mechanisms.lbs.places import ServerUnavailable

MAX_BODY_BYTES = 4096
_PATH = re.compile(rf"/api/v1/datasets/({UUIDConverter.regex})/gateway/query/")


class Application:
    def __init__(self, gateways: LiveGateways, callers: Callers, tally: Tally) -> None:
        self._gateways, self._callers, self._tally = gateways, callers, tally

    def __call__(self, request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        try:
            response = self._respond(request)
        except InputError as error:
            response = problem(400, str(error), field=error.field)
        except Refusal as refusal:
            response = problem(refusal.status, str(refusal))
        except ServerUnavailable as error:
            response = problem(502, str(error))
        except Exception as error:
            response = _failure(error)
        headers = [*response.items(), ("Content-Length", str(len(response.content))), ("Cache-Control", "no-store")]
        start_response(f"{response.status_code} {response.reason_phrase}", headers)
        return [response.content]

    def _respond(self, request: WSGIEnvironment) -> JsonResponse:
        if not (path := _PATH.fullmatch(request["PATH_INFO"])):
            return problem(404, "The gateway has one call: POST /api/v1/datasets/ID/gateway/query/.")
        if request["REQUEST_METHOD"] != "POST":
            return problem(405, "Send the query as the JSON body of a POST.", {"Allow": "POST"})
        if not (caller := self._caller(request)):
            detail = "Send a gateway's or a provider's token that is not revoked, as \"Authorization: Bearer TOKEN\"."
            return problem(401, detail, {"WWW-Authenticate": "Bearer"})
        dataset = UUID(path[1])
        anonymizer = self._gateways.anonymizer_for(caller, dataset)
        body = request["wsgi.input"].read(MAX_BODY_BYTES + 1)
        if len(body) > MAX_BODY_BYTES:
            return problem(413, f"A query may have {MAX_BODY_BYTES:,} bytes. Send one query at a time.")
        try:
            answer = anonymizer.answer(_ask(body))
        except ServerUnavailable:
            self._tally.failed(dataset)
            raise
        self._tally.answered(dataset, answer.from_cache, answer.fallback)
        places = [vars(place) for place in answer.places]
        return JsonResponse({"places": places, "from_cache": answer.from_cache, "fallback": answer.fallback})

    def _caller(self, request: WSGIEnvironment) -> Caller | None:
        scheme, _, secret = request.get("HTTP_AUTHORIZATION", "").partition(" ")
        return self._callers.holder_of(secret.strip()) if scheme.lower() == "bearer" else None


def _failure(error: Exception) -> JsonResponse:
    if outage := outage_behind(error):
        return unavailable(outage)
    log_fault("A gateway query", error)
    return problem(500, FAULT)


def _ask(body: bytes) -> Ask:
    try:
        return Ask.model_validate_json(body)
    except pydantic.ValidationError as error:
        raise InputError(explain(error), ".".join(map(str, error.errors()[0]["loc"])) or None) from None
