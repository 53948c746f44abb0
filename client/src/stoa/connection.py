"""Calls to one market, which are sent again when they break.

The token goes to that market alone: every address is built here, and no redirect or link in an answer is followed.
"""

import json
import secrets
import uuid
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import date
from decimal import Decimal
from email.utils import parsedate_to_datetime
from itertools import count
from pathlib import Path
from time import sleep, time
from typing import Any, TypeVar
from urllib.parse import quote

import httpx

from stoa.errors import BadAnswer, NotDelivered, NotListed, RateLimited, Refused, Unavailable, Unreachable, refusal
from stoa.progress import Listener, Progress

T = TypeVar("T")
Json = dict[str, Any]

_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15.0  # seconds; eight retries then outlast a restart of half a minute
_LONGEST_RETRY_AFTER = 300  # a caller would rather be told of a longer one than seem to hang
_TIMEOUT = httpx.Timeout(120, connect=15)
_PAGE_SIZE = 200
_JITTER = secrets.SystemRandom()  # leaves a notebook's own seeded numbers as they were


class Connection:
    def __init__(self, url: str, token: str, report: Listener, retries: int) -> None:
        address = _address(url)
        if not (isinstance(token, str) and (token := token.strip()) and token.isascii() and token.isprintable()):
            raise ValueError("The token must be the secret that the market's portal showed when you made it.")
        self.url, self.report, self._retries = str(address).rstrip("/").removesuffix("/api/v1"), report, retries
        self._has_connected = False
        self._open_keys: dict[str, str] = {}
        self._http = httpx.Client(
            base_url=f"{self.url}/api/v1/",
            headers={"Authorization": f"Bearer {token}", "User-Agent": "stoa-client"},
            timeout=_TIMEOUT,
            follow_redirects=False,
            trust_env=address.scheme == "https",  # a proxy could read the token in plain HTTP
        )

    def close(self) -> None:
        self._http.close()

    def get(self, path: str, **query: object) -> Json:
        return self.call("GET", path, params=given(query))

    def post(self, path: str, body: Mapping[str, object], key: str | None = None) -> Json:
        return self.call("POST", path, key, {"Content-Type": "application/json"}, content=to_json(given(body)))

    def pages(self, path: str, **query: object) -> list[Json]:
        """Every row of a list, once: a row that is added meanwhile pushes another onto the next page."""
        rows: dict[object, Json] = {}
        for number in count(1):
            page = self.get(path, **query, page=number, page_size=_PAGE_SIZE)
            rows |= {row.get("id", (number, place)): row for place, row in enumerate(page["results"])}
            if not (page["next"] and page["results"]):
                break
        return [*rows.values()]

    def call(
        self, method: str, path: str, key: str | None = None, headers: Mapping[str, str] | None = None, **request: Any
    ) -> Json:
        def attempt() -> Json:
            with self.stream(
                method, path, headers=given({"Idempotency-Key": key, **(headers or {})}), **request
            ) as got:
                return self._json(got)

        return self.retrying(attempt)

    @contextmanager
    def stream(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        with self._http.stream(method, path, **request) as response:
            self._has_connected = True
            if response.is_redirect:
                target = response.headers.get("Location", "another address")
                raise BadAnswer(f"{self.url} redirects to {target}. If you trust that, give its address to Market.")
            if not response.is_success:
                raise refusal(response.status_code, self._problem(response), _retry_after(response))
            yield response

    def retrying(self, attempt: Callable[[], T], reached: Callable[[], int] = lambda: 0) -> T:
        """An attempt that has `reached` further than any before it does not count as a retry."""
        failures, furthest, was_resent = 0, reached(), False
        while True:
            pause = min(_FIRST_PAUSE * 2 ** min(failures, 16), _LONGEST_PAUSE) * _JITTER.uniform(0.75, 1)
            try:
                return attempt()
            except httpx.RequestError as error:
                if reached() > furthest:
                    failures, furthest = 0, reached()
                is_wrong_address = isinstance(error, httpx.ConnectError | httpx.ConnectTimeout) and not (
                    self._has_connected or was_resent
                )
                if is_wrong_address or failures >= self._retries:
                    raise Unreachable(f"{self.url} did not answer: {str(error) or type(error).__name__}") from error
                cause = "the connection broke"
            except Refused as error:
                error.was_resent, pause = was_resent, max(pause, error.retry_after or 0)
                is_passing = isinstance(error, RateLimited | Unavailable) and pause <= _LONGEST_RETRY_AFTER
                if not is_passing or failures >= self._retries:
                    raise
                cause = error.detail
            self.report(Progress(f"Trying again in {pause:.1f} s", cause, is_over=True))
            sleep(pause)
            failures, was_resent = failures + 1, True

    @contextmanager
    def key_for(self, *request: object) -> Iterator[str]:
        """An idempotency key. If the block breaks off before the outcome is known, the same request gets it again."""
        name = to_json(request)
        try:
            yield self._open_keys.setdefault(name, secrets.token_urlsafe())
        except (NotDelivered, NotListed):  # a refusal does not use a key up, and may be of a later call in the block
            self._open_keys.pop(name, None)
            raise
        self._open_keys.pop(name, None)

    def _json(self, response: httpx.Response) -> Json:
        if response.status_code == httpx.codes.NO_CONTENT:
            return {}
        if "json" not in response.headers.get("Content-Type", ""):
            raise BadAnswer(f"{self.url} does not answer as a Stoa market does. Check the address.")
        try:
            answer: Json = json.loads(response.read())
        except ValueError:
            raise httpx.ReadError("The answer was cut short.") from None
        return answer

    def _problem(self, response: httpx.Response) -> Json:
        with suppress(ValueError):
            if isinstance(problem := json.loads(response.read()), dict) and "detail" in problem:
                return problem
        return {"detail": f"{self.url} answered {response.status_code} {response.reason_phrase}, and gave no cause."}


def path_of(*segments: object) -> str:
    """Each stays one segment, whatever it holds."""
    return "/".join(quote(str(each), safe="") if str(each).strip(".") else "%2E" * len(str(each)) for each in segments)


def given(fields: Mapping[str, Any]) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def to_json(value: object) -> str:
    return json.dumps(value, default=_in_json)


def _in_json(value: Any) -> object:
    if isinstance(value, Decimal | uuid.UUID):
        return str(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Path):
        return json.loads(value.read_bytes())
    if hasattr(value, "__geo_interface__"):
        return value.__geo_interface__
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays, and pandas' columns
        return value.tolist()
    raise TypeError(f"A {type(value).__name__} cannot be sent to the market. Give a number, text, a list or a dict.")


def _address(url: str) -> httpx.URL:
    with suppress(httpx.InvalidURL):
        address = httpx.URL(url)
        if address.scheme in ("http", "https") and address.host and not (address.userinfo or address.query):
            if address.scheme == "http" and address.host not in ("localhost", "127.0.0.1", "::1"):
                warnings.warn(f"The token goes to {address.host} unencrypted. Use https://.", stacklevel=4)
            return address.copy_with(fragment=None)
    raise ValueError('The address must be like "https://market.example.org", with no user name or query.')


def _retry_after(response: httpx.Response) -> float | None:
    """In seconds. The header has either those or a date."""
    stated = response.headers.get("Retry-After", "")
    with suppress(ValueError):
        return float(stated) if stated.isdigit() else max(parsedate_to_datetime(stated).timestamp() - time(), 0)
    return None
