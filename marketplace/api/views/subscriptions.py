from drf_spectacular.utils import extend_schema
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.protocol import OrderParser
from marketplace.api.resends import KEY, key_of
from marketplace.api.serializers import subscriptions as shapes
from marketplace.api.views.base import Resource, get_action, post_action
from marketplace.subscriptions import queries, services
from marketplace.subscriptions.quoting import SubscriptionRequest


class Subscriptions(RetrieveModelMixin, Resource):
    """A standing order, which is placed for each new version of a data set."""

    serializer_class = shapes.SubscriptionSerializer
    parser_classes = [OrderParser]
    visible_to = staticmethod(queries.visible)

    @extend_schema(parameters=[shapes.SubscriptionFilterSerializer])
    def list(self, request: Request) -> Response:
        """The organisation's own, and those to its data sets, newest first. An admin sees all."""
        return self.show_matching(shapes.SubscriptionFilterSerializer)

    @extend_schema(request=shapes.NewSubscriptionSerializer, parameters=[KEY])
    def create(self, request: Request) -> Response:
        """Subscribe, which accepts the licence. Without the credits or the budget for an order, it starts paused."""
        wanted = SubscriptionRequest(**shapes.NewSubscriptionSerializer.read(request.data))
        return self.show(services.subscribe(self.user, wanted, key_of(request)), status=201)

    @get_action(shapes.PlacementSerializer(many=True))
    def orders(self, request: Request, pk: str) -> Response:
        """Its order for each version, newest first."""
        return self.show_page(queries.placements(self.get_object()), shapes.PlacementSerializer)

    @post_action()
    def approve(self, request: Request, pk: str) -> Response:
        """Let it order each version, with no more approvals. For the provider."""
        services.approve(self.user, subscription := self.get_object())
        return self.show(subscription)

    @post_action(shapes.EndingSerializer)
    def reject(self, request: Request, pk: str) -> Response:
        """Refuse one that awaits approval. For the provider."""
        services.reject(self.user, subscription := self.get_object(), **shapes.EndingSerializer.read(request.data))
        return self.show(subscription)

    @post_action(shapes.EndingSerializer)
    def end(self, request: Request, pk: str) -> Response:
        """For the buyer or the provider. Orders already placed go on."""
        services.end(self.user, subscription := self.get_object(), **shapes.EndingSerializer.read(request.data))
        return self.show(subscription)

    @post_action(shapes.ResumptionSerializer)
    def resume(self, request: Request, pk: str) -> Response:
        """Order the versions that wait, on any new terms. For the buyer. It pauses again if an order is refused."""
        services.resume(self.user, subscription := self.get_object(), **shapes.ResumptionSerializer.read(request.data))
        return self.show(subscription)
