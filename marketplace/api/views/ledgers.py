from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts.roles import require_admin
from marketplace.api.serializers import ledgers as shapes
from marketplace.api.views.base import Resource, get_action, post_action
from marketplace.care import cap_changes
from marketplace.datasets.queries import budget_of
from marketplace.ledger import caps, queries
from marketplace.operations.budgets import local_listings


class Budgets(Resource):
    serializer_class = shapes.DatasetBudgetSerializer

    def list(self, request: Request) -> Response:
        """The budget of every data set listed at this node. For admins."""
        require_admin(self.user)
        return self.show_page(local_listings(), self.serializer_class, lambda dataset: budget_of(self.user, dataset))


class Ledgers(Resource):
    serializer_class = shapes.LedgerSerializer
    visible_to = staticmethod(queries.visible_ledgers)

    def list(self, request: Request) -> Response:
        """A provider's own ledgers. An admin sees all that have spent anything."""
        return self.show_page(self.get_queryset(), self.serializer_class, queries.summarise)

    def retrieve(self, request: Request, pk: str) -> Response:
        """What a ledger stands at."""
        return self.show(queries.summarise(self.get_object()))

    @get_action(shapes.EntrySerializer(many=True))
    def entries(self, request: Request, pk: str) -> Response:
        """Every cap, hold, freed hold and charge, newest first."""
        entries = queries.visible_entries(self.user).filter(ledger=self.get_object())
        return self.show_page(entries, shapes.EntrySerializer)

    @post_action(shapes.NewCapSerializer, responses={200: shapes.LedgerSerializer, 201: shapes.CapRequestSerializer})
    def cap(self, request: Request, pk: str) -> Response:
        """Lower the cap at once (200), or ask an admin to raise it (201)."""
        ledger = self.get_object()
        if asked := cap_changes.change_cap(self.user, ledger, **shapes.NewCapSerializer.read(request.data)):
            return self.show(asked, shapes.CapRequestSerializer, 201)
        return self.show(queries.summarise(ledger))

    @post_action(shapes.ReserveSerializer)
    def reserve(self, request: Request, pk: str) -> Response:
        """Hold a share of the budget back for later versions. No order can use it until a lower share frees it."""
        ledger = self.get_object()
        caps.hold_back(self.user, ledger, **shapes.ReserveSerializer.read(request.data))
        return self.show(queries.summarise(ledger))


class CapRequests(ListModelMixin, RetrieveModelMixin, Resource):
    """Requests to raise a cap: a provider's own, or all for an admin."""

    serializer_class = shapes.CapRequestSerializer
    visible_to = staticmethod(queries.visible_cap_requests)

    @post_action()
    def consent(self, request: Request, pk: str) -> Response:
        """Raise the cap, with the admin's name on the ledger."""
        asked = self.get_object()
        caps.consent(self.user, asked)
        return self.show(asked)

    @post_action()
    def decline(self, request: Request, pk: str) -> Response:
        """Leave the cap as it is. For admins."""
        asked = self.get_object()
        caps.decline(self.user, asked)
        return self.show(asked)
