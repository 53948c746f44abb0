"""What a provider's data-protection officer sets and reads."""

from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers import sign_off as shapes
from marketplace.api.views.base import DatasetResource, get_action
from marketplace.care import admission, erasure_dates


class SignOff(DatasetResource):
    @get_action(shapes.AdmissionSerializer)
    def admission(self, request: Request, pk: str) -> Response:
        """Who may buy, and whether they must state a purpose. For the provider."""
        return self.show(admission.admission_of(self.user, self.get_object()), shapes.AdmissionSerializer)

    @extend_schema(request=shapes.AdmissionSerializer, responses=shapes.AdmissionSerializer)
    @admission.mapping.put
    def change_admission(self, request: Request, pk: str) -> Response:
        """Choose who may buy. Others' orders that have not begun are rejected."""
        admission.change(self.user, self.own_dataset(), **shapes.AdmissionSerializer.read(request.data))
        return self.admission(request, pk)

    @get_action(shapes.ErasureDateSerializer, "erasure-date")
    def erasure_date(self, request: Request, pk: str) -> Response:
        """When all the raw data will be erased by itself. For the provider."""
        return self.show(erasure_dates.date_of(self.user, self.get_object()) or {}, shapes.ErasureDateSerializer)

    @extend_schema(request=shapes.NewErasureDateSerializer, responses=shapes.ErasureDateSerializer)
    @erasure_date.mapping.put
    def set_erasure_date(self, request: Request, pk: str) -> Response:
        """Set, change or clear that date. The providers are warned by mail before it."""
        erasure_dates.set_day(self.user, self.own_dataset(), shapes.NewErasureDateSerializer.read(request.data)["date"])
        return self.erasure_date(request, pk)
