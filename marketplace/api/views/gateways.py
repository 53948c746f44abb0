from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers import gateways as shapes
from marketplace.api.serializers.accounts import NameSerializer
from marketplace.api.views.base import DatasetResource, Resource, post_action
from marketplace.gateway import services


class LocationServices(ListModelMixin, Resource):
    """The location servers that an admin has allowed gateways to call."""

    serializer_class = shapes.LocationServiceSerializer
    visible_to = staticmethod(services.allowed_services)


class Gateways(DatasetResource):
    serializer_class = shapes.GatewaySerializer

    @action(detail=True)  # `remove` would inherit an OpenAPI entry that it cannot use
    def gateway(self, request: Request, pk: str) -> Response:
        """The gateway's settings, its counts of queries, and its predictor's training. For the provider alone."""
        return self.show(services.gateway_of(self.user, self.get_object()))

    @extend_schema(request=shapes.GatewaySettingsSerializer)
    @gateway.mapping.put
    def set_up(self, request: Request, pk: str) -> Response:
        """Set up a gateway and train its predictor, or replace its settings. It gives k-anonymity, not DP."""
        dataset = self.get_object()
        return self.show(services.set_up(self.user, dataset, **shapes.GatewaySettingsSerializer.read(request.data)))

    @gateway.mapping.delete
    def remove(self, request: Request, pk: str) -> Response:
        """Stop the gateway, and delete its predictor, tokens and counts."""
        services.remove(self.user, self.get_object())
        return Response(status=204)

    @post_action(url_path="gateway/train")
    def train(self, request: Request, pk: str) -> Response:
        """Train the predictor again, on the latest version."""
        return self.show(services.train_again(self.user, self.get_object()))

    @extend_schema(methods=["GET"], responses=shapes.GatewayTokenSerializer(many=True))
    @action(detail=True, url_path="gateway/tokens")
    def tokens(self, request: Request, pk: str) -> Response:
        """The tokens that can only ask this gateway. `DELETE tokens/ID/` revokes one."""
        return self.show_page(services.tokens_of(self.user, self.get_object()), shapes.GatewayTokenSerializer)

    @extend_schema(request=NameSerializer, responses={201: shapes.GatewayTokenSerializer})
    @tokens.mapping.post
    def issue_token(self, request: Request, pk: str) -> Response:
        """Make a token that can only ask this gateway. Its `secret` is shown this once."""
        token, secret = services.issue_token(self.user, self.own_dataset(), **NameSerializer.read(request.data))
        return Response(shapes.GatewayTokenSerializer(token, context={"secret": secret}).data, 201)
