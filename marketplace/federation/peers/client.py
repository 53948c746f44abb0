"""Calls to a peer: only to the address that the admin entered, and bounded in size and in time."""

import asyncio
import hashlib
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import TypeVar

import httpx
from pydantic import BaseModel, ValidationError

from marketplace.core.errors import Conflict
from marketplace.federation.peers import signing
from marketplace.federation.peers.messages import MAX_ANSWER_BYTES, Message
from marketplace.federation.peers.models import Peer
from marketplace.federation.peers.refusals import PeerRefusesUs, PeerUnreachable, Problem, tidy
from mechanisms.downloads import DIRECT, Allowance
from mechanisms.errors import InputError, explain

A = TypeVar("A", bound=BaseModel)
T = TypeVar("T")

_MAX_PROBLEM_BYTES = 2**14
_LONGEST_SILENCE_IN_A_FILE = 30
_SLOWEST_BYTES_A_SECOND = 100_000
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE")
_OF_A_PROXY = {
    400: "Its admin should check that STOA_ALLOWED_HOSTS has the host of this address.",
    413: "Its proxy must accept a body of {mib} MiB.",
    502: "Its proxy is up, but the node behind it is not.",
}


def call(peer: Peer, path: str, message: Message, answer: type[A], seconds: float = 5) -> A:
    """Raises what the peer's view raised, or `PeerUnreachable` when the outcome is unknown."""

    async def read(response: httpx.Response, seal: signing.Seal) -> bytes:
        seal.check_body(body := await _body(peer, response, MAX_ANSWER_BYTES))
        return body

    return _parse(peer, answer, _exchange(peer, path, message, read, seconds, seconds))


def download(peer: Peer, path: str, message: Message, to: Path, sha256: str, size: int) -> None:
    """Leaves a file only if it has this checksum and size."""

    async def save(response: httpx.Response, _: signing.Seal) -> None:
        digest = hashlib.sha256()
        with to.open("wb") as file:
            async for chunk in _chunks(peer, response, size):
                digest.update(chunk)
                file.write(chunk)
        if (digest.hexdigest(), to.stat().st_size) != (sha256, size):
            raise PeerUnreachable(f"{peer} sent a file that does not match its checksum.")

    seconds = _LONGEST_SILENCE_IN_A_FILE + size / _SLOWEST_BYTES_A_SECOND
    try:
        _exchange(peer, path, message, save, seconds, _LONGEST_SILENCE_IN_A_FILE)
    except BaseException:
        to.unlink(missing_ok=True)
        raise


def _exchange(
    peer: Peer,
    path: str,
    message: Message,
    receive: Callable[[httpx.Response, signing.Seal], Awaitable[T]],
    seconds: float,
    silence: float,
) -> T:
    peer.refresh_from_db(fields=["address", "revoked_at"])  # a long job must notice a revocation
    if peer.revoked_at:
        raise PeerRefusesUs(f"This node's admin has revoked {peer}.")
    body = message.model_dump_json().encode()
    if len(body) > message.most_bytes:
        raise InputError(f"A message to a peer may have {message.most_bytes:,} bytes, and this one has {len(body):,}.")
    headers = {"Content-Type": "application/json"}
    request = signing.Request(f"{peer.address}/federation/v1/{path}", headers)
    nonce = signing.sign_request(request, body, peer.public_key)

    # httpx limits only each read. Cancelling a task also ends an answer that comes a byte at a time.
    async def send() -> T:
        async with (
            asyncio.timeout(seconds),
            httpx.AsyncClient(verify=_tls(), timeout=silence, **DIRECT) as http,
            http.stream("POST", request.url, content=body, headers=headers) as response,
        ):
            return await receive(response, await _accept(peer, message, request, nonce, response))

    try:
        return asyncio.run(send())
    except (TimeoutError, httpx.TimeoutException):
        raise PeerUnreachable(f"{peer} did not answer in time.") from None
    except httpx.HTTPError as error:
        raise PeerUnreachable(_broken_link(peer, error)) from None
    except signing.NotAuthentic as error:
        raise PeerUnreachable(f"The answer from {peer} was refused. {error}") from None


def _broken_link(peer: Peer, error: httpx.HTTPError) -> str:
    cause: BaseException | None = error
    while cause and not isinstance(cause, ssl.SSLError):
        cause = cause.__cause__ or cause.__context__
    if isinstance(cause, ssl.SSLCertVerificationError):
        return (
            f"The certificate of {peer} is not trusted: {cause.verify_message.rstrip('.')}. Its admin must install a "
            "valid one for this address, or this node's operator must name its authority in SSL_CERT_FILE."
        )
    if isinstance(cause, ssl.SSLError) and cause.reason in _NOT_TLS:
        return f"{peer} does not speak HTTPS at this address. Enter the address of its proxy."
    return f"{peer} cannot be reached: {str(error).rstrip('.') or 'the link broke'}."


async def _accept(
    peer: Peer, message: Message, request: signing.Request, nonce: str, response: httpx.Response
) -> signing.Seal:
    status = response.status_code
    if status != 200 and "Signature" not in response.headers:
        raise PeerUnreachable(
            f"{peer} answered with status {status}. {await _unsigned_cause(peer, message, response)}".strip()
        )
    seal = signing.verify(signing.Answer(status, response.headers, request))
    if (seal.sender, seal.nonce) != (peer.public_key, nonce):
        raise signing.NotAuthentic("It is another node's, or answers another message.")
    if not seal.speaks(message.oldest_receiver()):
        raise Conflict(f"{peer} runs an earlier version of Stoa, which cannot do this. Its admin must upgrade it.")
    if status == 200:
        return seal
    seal.check_body(body := await _body(peer, response, _MAX_PROBLEM_BYTES))
    raise _parse(peer, Problem, body).error(status, peer.name)


def _parse(peer: Peer, kind: type[A], body: bytes) -> A:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise PeerUnreachable(f"{peer} sent a malformed answer. {tidy(explain(error))}") from None


async def _unsigned_cause(peer: Peer, message: Message, response: httpx.Response) -> str:
    if response.is_redirect:
        return "Nodes follow no redirects: enter its final address, or have its proxy send X-Forwarded-Proto."
    with suppress(ValidationError, PeerUnreachable):
        return Problem.model_validate_json(await _body(peer, response, _MAX_PROBLEM_BYTES)).detail
    return _OF_A_PROXY.get(response.status_code, "").format(mib=message.most_bytes // 2**20)


async def _body(peer: Peer, response: httpx.Response, limit: int) -> bytes:
    return b"".join([chunk async for chunk in _chunks(peer, response, limit)])


def _chunks(peer: Peer, response: httpx.Response, limit: int) -> AsyncIterator[bytes]:
    refusal = PeerUnreachable(f"{peer} sent an answer of more than {limit:,} bytes.")
    return Allowance(limit, refusal).async_chunks(response)


@cache
def _tls() -> ssl.SSLContext:
    """The machine's own authorities, so that an operator can add a private one."""
    return ssl.create_default_context()
