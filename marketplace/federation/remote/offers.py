"""The releases that a peer has already made of the listings that it shares."""

from contextlib import suppress
from datetime import datetime
from uuid import UUID

from marketplace.datasets.models import Version
from marketplace.federation.peers import client, schedule
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.messages import OFFERS_A_PAGE, OfferFacts, Offers, OffersWanted
from marketplace.federation.remote.models import Offer, local_id
from marketplace.orders import attachments
from mechanisms.errors import InputError
from mechanisms.products.registry import find_product

MAX_PAGES = 100

_read_after: dict[UUID, datetime | None] = {}


def _is_newly_harvested(peer: Peer) -> bool:
    return not peer.revoked_at and peer.harvested_at not in (None, _read_after.get(peer.pk))


@schedule.when(_is_newly_harvested)
def follow_offers(peer: Peer) -> None:
    _read_after[peer.pk] = peer.harvested_at
    read_offers(peer)


def read_offers(peer: Peer) -> None:
    known = set(Offer.objects.filter(dataset__provider__peer=peer).values_list("remote_id", flat=True))
    after = None
    for _ in range(MAX_PAGES):
        page = client.call(peer, "releases", OffersWanted(after=after), Offers).offers
        for facts in page:
            if facts.release not in known:
                # Its version may come with the next harvest, its product may be newer than this node, and a file
                # in its options may be one that this node lacks.
                with suppress(Version.DoesNotExist, InputError):
                    _keep(peer, facts)
        if len(page) < OFFERS_A_PAGE:
            return
        after = page[-1].release


def _keep(peer: Peer, facts: OfferFacts) -> None:
    recipe = facts.recipe
    versions = Version.objects.filter(dataset__provider__peer=peer, dataset__remote_id=recipe.dataset)
    version = versions.get(number=recipe.version)
    options = attachments.state(
        attachments.parse(find_product(recipe.product), recipe.options, version.schema), peer.pk
    )
    attachments.keep(recipe.product, options)
    values = {
        "remote_id": facts.release,
        "dataset_id": version.dataset_id,
        "version": version,
        "product": recipe.product,
        "options": options,
        "epsilon": recipe.epsilon,
        "created_at": facts.created_at,
    }
    Offer.objects.get_or_create(pk=local_id(peer, facts.release), defaults=values)
