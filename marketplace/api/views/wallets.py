from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import services
from marketplace.accounts.roles import require_member
from marketplace.api.resends import idempotent, key_of
from marketplace.api.serializers import wallets as shapes
from marketplace.api.views.base import Resource, post_action
from marketplace.billing import services as billing
from marketplace.billing import top_ups


class Wallet(Resource):
    serializer_class = shapes.WalletSerializer

    def retrieve(self, request: Request) -> Response:
        """The credits of the caller's organisation."""
        organisation = require_member(self.user)
        wallet, earned = billing.wallet_of(organisation), billing.earnings(organisation)
        return self.show({"available": wallet.available, "held": wallet.held, "earned": earned})

    @extend_schema(responses=shapes.TransferSerializer(many=True))
    def transfers(self, request: Request) -> Response:
        """Every movement of the organisation's credits, newest first."""
        return self.show_page(billing.statement(require_member(self.user)), shapes.TransferSerializer)

    @extend_schema(responses=shapes.ReceiptSerializer(many=True))
    def receipts(self, request: Request) -> Response:
        """A receipt for each order that the organisation paid for."""
        receipts = billing.receipts(require_member(self.user)).select_related("settles__order")
        return self.show_page(receipts, shapes.ReceiptSerializer)


class TopUps(Resource):
    visible_to = staticmethod(services.own_organisations)

    @post_action(shapes.TopUpSerializer, responses={201: shapes.TransferSerializer}, url_path="top-ups")
    @idempotent
    def top_up(self, request: Request, pk: str) -> Response:
        """Add credits to the organisation's wallet. With no key, the same top-up again at once is 409. For admins."""
        organisation, given = self.get_object(), shapes.TopUpSerializer.read(request.data)
        transfer = billing.top_up(self.user, organisation, **given, may_be_resent=not key_of(request))
        return self.show(transfer, shapes.TransferSerializer, 201)

    @extend_schema(responses=shapes.PastTopUpSerializer(many=True))
    @top_up.mapping.get
    def history(self, request: Request, pk: str) -> Response:
        """The organisation's top-ups, newest first. For admins."""
        return self.show_page(top_ups.history(self.user).filter(target=self.get_object()), shapes.PastTopUpSerializer)


class Reversals(Resource):
    visible_to = staticmethod(top_ups.history)

    @post_action(shapes.ReversalSerializer, responses={201: shapes.TransferSerializer})
    @idempotent
    def reverse(self, request: Request, pk: str) -> Response:
        """Take a top-up back, by a new entry. 409 a second time, or if the wallet has too little. For admins."""
        reversal = top_ups.reverse(self.user, self.get_object(), **shapes.ReversalSerializer.read(request.data))
        return self.show(reversal, shapes.TransferSerializer, 201)
