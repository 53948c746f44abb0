"""HTTP Message Signatures (RFC 9421). `keyid` is the sender's public key, and `tag` the receiver's."""

import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey
from django.utils import timezone
from http_message_signatures import (
    HTTPMessageSignaturesException,
    HTTPMessageSigner,
    HTTPMessageVerifier,
    HTTPSignatureKeyResolver,
    InvalidSignature,
    VerifyResult,
    algorithms,
)

from marketplace.core.errors import Refusal
from marketplace.federation.peers import keys
from marketplace.federation.peers.messages import PROTOCOL

LIFETIME = timedelta(minutes=2)
"""How far a message's time may lie from the receiver's clock, either way."""
MAX_NONCE = 64

_PROTOCOL_HEADER = "Stoa-Protocol"
_OF_REQUEST = ("@method", "@path", "content-digest")
_OF_ANSWER = ("@status", '"@path";req', '"content-digest";req')


class NotAuthentic(Refusal):
    status = 401


@dataclass(frozen=True)
class Request:
    url: str
    headers: Any
    method: str = "POST"


@dataclass(frozen=True)
class Answer:
    status_code: int
    headers: Any
    request: Request


@dataclass(frozen=True)
class Seal:
    """A signature that holds for a message's headers."""

    sender: str
    nonce: str
    _message: Request | Answer
    _result: VerifyResult

    def speaks(self, protocol: int) -> bool:
        """A sender that states none speaks the first. The header is not signed, so it may guard no secret."""
        stated = re.fullmatch(r"[0-9]{1,9}", self._message.headers.get(_PROTOCOL_HEADER, ""))
        return (int(stated[0]) if stated else 1) >= protocol

    def check_body(self, body: bytes) -> None:
        cause = "The message was altered: its body does not match its signed digest."
        with _refusing(cause):
            (result,) = _verifier.verify_body(self._message, [self._result], body)
        if result.body is None:
            raise NotAuthentic(cause)


def sign_request(request: Request, body: bytes, receiver: str) -> str:
    """Returns the nonce, which the answer must repeat."""
    nonce = secrets.token_urlsafe(24)
    _sign(request, body, receiver, nonce, _OF_REQUEST)
    return nonce


def sign_answer(answer: Answer, body: bytes | None, to: Seal) -> None:
    """A file has no digest here: its receiver already holds its checksum, from a signed message."""
    _sign(answer, body, to.sender, to.nonce, _OF_ANSWER)


def verify(message: Request | Answer) -> Seal:
    """Proves only that the sender holds the key that it names. Whether that key is a peer's is for the caller."""
    if "Signature" not in message.headers or "Signature-Input" not in message.headers:
        raise NotAuthentic("The message is not signed.")
    covered = _OF_REQUEST if isinstance(message, Request) else _OF_ANSWER
    with _refusing("The message was altered: its signature does not hold."):
        (result,) = _verifier.verify(message, require_components=covered)
    if result.parameters.get("tag") != keys.own_public_key():
        raise NotAuthentic("The message is meant for another node. Check the public key entered for this one.")
    if not result.nonce or len(result.nonce) > MAX_NONCE:
        raise NotAuthentic(f"The message needs a nonce of at most {MAX_NONCE} characters.")
    return Seal(str(result.parameters["keyid"]), result.nonce, message, result)


class _Keys(HTTPSignatureKeyResolver):
    def resolve_private_key(self, key_id: str) -> Ed25519PrivateKey:
        return keys.private_key()

    def resolve_public_key(self, key_id: str) -> Ed25519PublicKey:
        return keys.parse(key_id)


class _Verifier(HTTPMessageVerifier):
    max_clock_skew = LIFETIME

    def validate_created_and_expires(self, sig_input: Any, max_age: object = None) -> None:
        try:
            super().validate_created_and_expires(sig_input, max_age=timedelta(0))
        except InvalidSignature:
            raise NotAuthentic("The message has expired, or is dated ahead. Check both nodes' clocks.") from None


_signer = HTTPMessageSigner(signature_algorithm=algorithms.ED25519, key_resolver=_Keys())
_verifier = _Verifier(signature_algorithm=algorithms.ED25519, key_resolver=_Keys())


def _sign(message: Request | Answer, body: bytes | None, receiver: str, nonce: str, covered: tuple[str, ...]) -> None:
    message.headers[_PROTOCOL_HEADER] = str(PROTOCOL)
    _signer.sign(
        message,
        key_id=keys.own_public_key(),
        created=timezone.now(),
        nonce=nonce,
        label="stoa",
        tag=receiver,
        covered_component_ids=covered,
        body=body,
    )


@contextmanager
def _refusing(cause: str) -> Iterator[None]:
    try:
        yield
    except HTTPMessageSignaturesException:
        raise NotAuthentic(cause) from None
