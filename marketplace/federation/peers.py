"""What an admin does with peers, and how a peer's organisations appear here."""

from uuid import UUID

from marketplace.accounts.models import Organisation
from marketplace.federation.models import Peer


def stand_in(peer: Peer, remote_id: UUID, name: str) -> Organisation:
    name = name[:200]
    organisation, _ = Organisation.objects.get_or_create(peer=peer, remote_id=remote_id, defaults={"name": name})
    if organisation.name != name:
        organisation.name = name
        organisation.save(update_fields=["name"])
    return organisation
