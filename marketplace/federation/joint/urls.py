from django.urls import path

from marketplace.federation.joint import messages, owner
from marketplace.federation.peers.inbound import peer_view
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.owner import asked_by


@peer_view(messages.Confirm)
def confirm(peer: Peer, message: messages.Confirm) -> messages.Confirmed:
    owner.confirm(asked_by(peer, message.order), message.join_key)
    return messages.Confirmed()


@peer_view(messages.Ask)
def ask(peer: Peer, message: messages.Ask) -> messages.Reply:
    return messages.Reply(answer=owner.ask(asked_by(peer, message.order), message.step))


urlpatterns = [path(messages.CONFIRM, confirm), path(messages.ASK, ask)]
