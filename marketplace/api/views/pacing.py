from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers.ledgers import NewPaceSerializer, PaceSerializer
from marketplace.api.views.base import DatasetResource, get_action
from marketplace.core.errors import NotFound
from marketplace.datasets import pacing


class Pacing(DatasetResource):
    serializer_class = PaceSerializer

    @get_action()
    def pace(self, request: Request, pk: str) -> Response:
        """How many versions the budget must last, and what each can have. It answers 404 if there is no such plan."""
        if pace := self.get_object().pace:
            return self.show(pace)
        raise NotFound("This data set's budget is not paced.")

    @extend_schema(request=NewPaceSerializer)
    @pace.mapping.put
    def set_pace(self, request: Request, pk: str) -> Response:
        """Make the budget last for a number of versions. This takes the place of an earlier plan."""
        return self.show(pacing.set_pace(self.user, self.own_dataset(), **NewPaceSerializer.read(request.data)))

    @extend_schema(responses={204: None})
    @pace.mapping.delete
    def clear(self, request: Request, pk: str) -> Response:
        """Stop pacing, and free what later versions would have had."""
        pacing.clear(self.user, self.own_dataset())
        return Response(status=204)

    @extend_schema(parameters=[NewPaceSerializer])
    @action(detail=True, url_path="pace/preview")
    def preview(self, request: Request, pk: str) -> Response:
        """What each version could have under a plan. It changes nothing."""
        return self.show(pacing.preview(self.user, self.own_dataset(), **NewPaceSerializer.read(request.query_params)))
