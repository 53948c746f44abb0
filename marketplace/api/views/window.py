from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_view
from rest_framework.mixins import RetrieveModelMixin
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers import window as shapes
from marketplace.api.views.base import DatasetResource, Resource, get_action, read_query
from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import public_catalogue
from marketplace.datasets.search import Search
from marketplace.operations.attention import attention_of
from marketplace.orders import exhibits


@extend_schema(auth=[])
@extend_schema_view(retrieve=extend_schema(description="One public listing. It needs no token."))
class PublicListings(RetrieveModelMixin, Resource):
    serializer_class = shapes.PublicListingSerializer
    authentication_classes = []
    permission_classes = [AllowAny]

    def get_queryset(self) -> QuerySet[Dataset]:
        return public_catalogue()

    @extend_schema(parameters=[shapes.PublicSearchSerializer])
    def list(self, request: Request) -> Response:
        """The listings that their providers made public, newest first. It needs no token."""
        search = Search(**read_query(shapes.PublicSearchSerializer, request))
        return self.show_page(search.narrow(public_catalogue()), self.serializer_class)

    @get_action(shapes.ExhibitsSerializer)
    def charts(self, request: Request, pk: str) -> Response:
        """The charts of a public listing. It needs no token."""
        return self.show(self.get_object(), shapes.ExhibitsSerializer)


class Charts(DatasetResource):
    serializer_class = shapes.ExhibitsSerializer

    @get_action()
    def charts(self, request: Request, pk: str) -> Response:
        """The charts that its provider chose to show, of what was already measured."""
        return self.show(self.get_object())

    @extend_schema(request=shapes.ChartChoiceSerializer)
    @charts.mapping.put
    def choose_charts(self, request: Request, pk: str) -> Response:
        """Choose the charts, in place of the earlier ones. It costs no budget."""
        dataset = self.own_dataset()
        exhibits.choose(self.user, dataset, **shapes.ChartChoiceSerializer.read(request.data))
        return self.show(dataset)


class Attention(Resource):
    serializer_class = shapes.AttentionSerializer

    def retrieve(self, request: Request) -> Response:
        """What needs the caller now, as ids: approvals, deliveries and budgets that run low."""
        return self.show(attention_of(self.user))
