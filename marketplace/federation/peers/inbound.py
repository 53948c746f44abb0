"""The door through which every message from a peer comes."""

from collections.abc import Callable
from typing import TypeVar

from django.db import IntegrityError, transaction
from django.http import FileResponse, HttpRequest, HttpResponse, HttpResponseBase
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_POST
from pydantic import BaseModel, ValidationError

from marketplace.core.errors import Refusal
from marketplace.federation.peers import signing
from marketplace.federation.peers.messages import Message
from marketplace.federation.peers.models import Nonce, Peer
from marketplace.federation.peers.refusals import NotAPeer, Problem, TooLarge
from mechanisms.errors import InputError, explain

M = TypeVar("M", bound=Message)
View = Callable[[HttpRequest], HttpResponseBase]


def peer_view(kind: type[M]) -> Callable[[Callable[[Peer, M], BaseModel | FileResponse]], View]:
    """The view runs only for a fresh, whole and well-formed message from a peer. It may raise any refusal."""

    def decorate(view: Callable[[Peer, M], BaseModel | FileResponse]) -> View:
        @csrf_exempt
        @require_POST
        def serve(request: HttpRequest) -> HttpResponseBase:
            signed = signing.Request(request.build_absolute_uri(), request.headers)
            try:
                seal = signing.verify(signed)
            except signing.NotAuthentic as error:
                return _refusal(error)
            response: HttpResponse | FileResponse
            try:
                peer = _peer_with(seal.sender)
                body = _body(request, kind.most_bytes)
                seal = signing.verify(signed)  # again, or a slow body could outlast the memory of its nonce
                seal.check_body(body)
                _use_once(peer, seal.nonce)
                if not seal.speaks(kind.oldest_sender):
                    raise NotAPeer("It runs a later version of Stoa. Upgrade this node to trade with it.")
                answer = view(peer, _parse(kind, body))
                response = answer if isinstance(answer, FileResponse) else _json(answer, 200, _unknown(answer, seal))
            except (Refusal, InputError) as error:
                response = _refusal(error)
            content = response.content if isinstance(response, HttpResponse) else None
            signing.sign_answer(signing.Answer(response.status_code, response.headers, signed), content, seal)
            return response

        return serve

    return decorate


def _peer_with(public_key: str) -> Peer:
    peer = Peer.objects.filter(public_key=public_key).first()
    if peer is None:
        raise NotAPeer("Its admin has not added the sender's key as a peer.")
    if peer.revoked_at:
        raise NotAPeer("Its admin has revoked the sender.")
    return peer


def _body(request: HttpRequest, most: int) -> bytes:
    if int(request.headers.get("Content-Length") or 0) > most:
        raise TooLarge(f"A message may have {most:,} bytes, and this one has more.")
    return request.read(most)


def _use_once(peer: Peer, nonce: str) -> None:
    try:
        with transaction.atomic():
            Nonce.objects.create(peer=peer, value=nonce)
    except IntegrityError:
        raise signing.NotAuthentic("The message is a replay: its nonce was used before.") from None


def forget_old_nonces() -> None:
    """A message dated ahead is valid for two lifetimes. The third allows for this node's own clocks."""
    Nonce.objects.filter(used_at__lt=timezone.now() - 3 * signing.LIFETIME).delete()


def _parse(kind: type[M], body: bytes) -> M:
    try:
        return kind.model_validate_json(body)
    except ValidationError as error:
        raise InputError(f"The message is malformed. {explain(error)}") from None


def _refusal(error: Refusal | InputError) -> HttpResponse:
    return _json(Problem.of(error), error.status if isinstance(error, Refusal) else 400)


def _unknown(answer: BaseModel, seal: signing.Seal) -> set[str]:
    later = answer.added_in if isinstance(answer, Message) else {}
    return {name for name, protocol in later.items() if not seal.speaks(protocol)}


def _json(message: BaseModel, status: int, without: set[str] | None = None) -> HttpResponse:
    return HttpResponse(message.model_dump_json(exclude=without), "application/json", status)
