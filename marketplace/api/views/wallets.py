from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts import services
from marketplace.accounts.models import Organisation
from marketplace.accounts.roles import require_member
from marketplace.api.serializers import wallets as shapes
from marketplace.api.views.base import Resource
from marketplace.billing import services as billing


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
    def get_queryset(self) -> QuerySet[Organisation]:
        return services.own_organisations(self.user)

    @extend_schema(request=shapes.TopUpSerializer, responses={201: shapes.TransferSerializer})
    @action(detail=True, methods=["post"], url_path="top-ups")
    def top_up(self, request: Request, pk: str) -> Response:
        """Add credits to the organisation's wallet. For admins."""
        transfer = billing.top_up(self.user, self.get_object(), **shapes.TopUpSerializer.read(request.data))
        return self.show(transfer, shapes.TransferSerializer, 201)
