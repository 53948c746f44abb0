from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers import gateways as shapes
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
        """The gateway's settings, and how its predictor's training stands. For the provider alone."""
        return self.show(services.gateway_of(self.user, self.get_object()))

    @extend_schema(request=shapes.GatewaySettingsSerializer)
    @gateway.mapping.put
    def set_up(self, request: Request, pk: str) -> Response:
        """Set up a gateway and train its predictor, or replace its settings. It gives k-anonymity, not DP."""
        dataset = self.get_object()
        return self.show(services.set_up(self.user, dataset, **shapes.GatewaySettingsSerializer.read(request.data)))

    @gateway.mapping.delete
    def remove(self, request: Request, pk: str) -> Response:
        """Stop the gateway, and delete its predictor."""
        services.remove(self.user, self.get_object())
        return Response(status=204)

    @post_action(url_path="gateway/train")
    def train(self, request: Request, pk: str) -> Response:
        """Train the predictor again, on the latest version."""
        return self.show(services.train_again(self.user, self.get_object()))
