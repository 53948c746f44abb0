"""What a provider's data-protection officer sets and reads."""

from typing import Any

from django.http import FileResponse, StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.mixins import ListModelMixin
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.api.serializers import sign_off as shapes
from marketplace.api.views.base import DatasetResource, Resource, get_action
from marketplace.care import admission, erasure_dates
from marketplace.operations import exports, own_log
from marketplace.operations.assessment import assess
from marketplace.operations.deployment_record import record_of
from marketplace.orders import sold
from marketplace.orders.queries import visible_orders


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

    @get_action(shapes.AssessmentSerializer)
    def assessment(self, request: Request, pk: str) -> Response:
        """All that a data-protection officer must know of the data set. For the provider."""
        return self.show(assess(self.user, self.get_object()), shapes.AssessmentSerializer)

    @get_action(dict[str, Any], "deployment-record")
    def deployment_record(self, request: Request, pk: str) -> Response:
        """Its public part, as a draft record for OpenDP's registry of deployments. For the provider."""
        return Response(record_of(self.user, self.get_object()))


class OwnEvents(ListModelMixin, Resource):
    """The organisation's own audit log, newest first. For its providers."""

    serializer_class = shapes.OwnEventSerializer
    visible_to = staticmethod(own_log.events)

    @extend_schema(responses={(200, "text/csv"): str})
    def export(self, request: Request) -> StreamingHttpResponse:
        """The same as CSV, oldest first."""
        return exports.own_audit_log(self.user)


class SoldFiles(Resource):
    visible_to = staticmethod(visible_orders)

    @get_action(shapes.SoldFileSerializer(many=True), "sold")
    def files(self, request: Request, pk: str) -> Response:
        """The files that the order delivered, with their checksums. For its provider."""
        return self.show_page(sold.files_of(self.user, self.get_object()), shapes.SoldFileSerializer)

    @extend_schema(responses={(200, "application/octet-stream", "*/*"): bytes})
    def file(self, request: Request, pk: str, name: str) -> FileResponse:
        """One file, exactly as the buyer got it. For the order's provider."""
        stored, content = sold.open_file(self.user, self.get_object(), name)
        return FileResponse(content, as_attachment=True, filename=stored.name)
