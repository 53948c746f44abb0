"""What a provider does with a data set once it is listed."""

from drf_spectacular.utils import extend_schema
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.protocol import JsonParser
from marketplace.api.serializers import datasets as shapes
from marketplace.api.views.base import DatasetResource, get_action, post_action
from marketplace.care import availability, erasure
from marketplace.datasets import versions
from marketplace.orders.earnings import earnings
from marketplace.orders.queries import sales


class Care(DatasetResource):
    serializer_class = shapes.DatasetSerializer
    parser_classes = [JsonParser, MultiPartParser]

    @post_action()
    def pause(self, request: Request, pk: str) -> Response:
        """Take the listing off sale for now. Orders already placed go on."""
        availability.pause(self.user, dataset := self.own_dataset())
        return self.show(dataset)

    @post_action()
    def resume(self, request: Request, pk: str) -> Response:
        """Put a paused listing on sale again."""
        availability.resume(self.user, dataset := self.own_dataset())
        return self.show(dataset)

    @post_action()
    def withdraw(self, request: Request, pk: str) -> Response:
        """End the listing for good. Orders that have not begun are rejected, and buyers keep what they bought."""
        availability.withdraw(self.user, dataset := self.own_dataset())
        return self.show(dataset)

    @post_action(shapes.WideningSerializer, responses={201: shapes.UploadSerializer})
    def widen(self, request: Request, pk: str) -> Response:
        """Declare wider domains, as a new version of the same rows. Poll `uploads/ID/` for the result."""
        widening = versions.widen(self.user, self.own_dataset(), **shapes.WideningSerializer.read(request.data))
        return self.show(widening, shapes.UploadSerializer, 201)

    @post_action(shapes.VersionChoiceSerializer, responses=shapes.VersionSerializer, url_path="take-off-sale")
    def take_off_sale(self, request: Request, pk: str) -> Response:
        """Stop new orders and resales of one version. The newest on sale is the default, and is the one appended to."""
        return self._set_on_sale(request, False)

    @post_action(shapes.VersionChoiceSerializer, responses=shapes.VersionSerializer, url_path="put-on-sale")
    def put_on_sale(self, request: Request, pk: str) -> Response:
        """Put a version on sale again."""
        return self._set_on_sale(request, True)

    @get_action(shapes.ErasureSerializer(many=True))
    def erasures(self, request: Request, pk: str) -> Response:
        """The data set's erasures, newest first. For its provider only."""
        return self.show_page(erasure.erasures_of(self.user, self.get_object()), shapes.ErasureSerializer)

    @extend_schema(request=shapes.NewErasureSerializer, responses={202: shapes.ErasureSerializer})
    @erasures.mapping.post
    def erase(self, request: Request, pk: str) -> Response:
        """Erase people from every version. Poll `erasures/` until it is `done`."""
        asked = erasure.erase_people(self.user, self.own_dataset(), **shapes.NewErasureSerializer.read(request.data))
        return self.show(asked, shapes.ErasureSerializer, 202)

    @post_action(shapes.PeopleSerializer, responses=shapes.ReadmissionSerializer)
    def readmit(self, request: Request, pk: str) -> Response:
        """Let later files on this ledger bring erased people again, once they have consented again."""
        people = erasure.readmit(self.user, self.own_dataset(), **shapes.PeopleSerializer.read(request.data))
        return self.show({"people_readmitted": people}, shapes.ReadmissionSerializer)

    @post_action(responses={202: shapes.ErasureSerializer}, url_path="erase-everything")
    def erase_everything(self, request: Request, pk: str) -> Response:
        """Withdraw the listing and erase all its raw data. The ledger and the releases stay."""
        return self.show(erasure.erase_everything(self.user, self.own_dataset()), shapes.ErasureSerializer, 202)

    @get_action(shapes.EarningsSerializer)
    def earnings(self, request: Request, pk: str) -> Response:
        """What the data set has earned, and how many orders await approval. For its provider only."""
        return self.show(earnings(sales(self.user).filter(dataset=self.own_dataset())), shapes.EarningsSerializer)

    def _set_on_sale(self, request: Request, on_sale: bool) -> Response:
        dataset = self.own_dataset()
        number = shapes.VersionChoiceSerializer.read(request.data)["version"]
        return self.show(versions.set_on_sale(self.user, dataset, number, on_sale), shapes.VersionSerializer)
