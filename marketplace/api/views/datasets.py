from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.mixins import ListModelMixin, RetrieveModelMixin
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from marketplace.accounts.roles import require_provider
from marketplace.api.protocol import JsonParser, Pages
from marketplace.api.resends import KEY, uploaded_once
from marketplace.api.serializers import datasets as shapes
from marketplace.api.serializers.ledgers import DatasetBudgetSerializer
from marketplace.api.serializers.orders import ReleaseOnSaleSerializer
from marketplace.api.views.base import DatasetResource, Resource, get_action, post_action, read_query
from marketplace.datasets import dcat, drafts, ground, queries, services, versions
from marketplace.datasets.models import Dataset
from marketplace.datasets.search import Search
from marketplace.orders.queries import already_made
from mechanisms.errors import InputError
from mechanisms.releases.free_sample import sample_csv


class Datasets(DatasetResource):
    serializer_class = shapes.DatasetSerializer
    parser_classes = [MultiPartParser, JsonParser]

    @extend_schema(parameters=[shapes.SearchSerializer])
    def list(self, request: Request) -> Response:
        """The catalogue, and the caller's own data sets that are not in it, newest first."""
        search, datasets = Search(**read_query(shapes.SearchSerializer, request)), queries.catalogue_and_own(self.user)
        if search == Search():
            return self._show_datasets(self.page_of(datasets))
        # Ids first, or SQLite would read the whole row of each match in order to sort it.
        ids = self.page_of(search.narrow(datasets.queryset).values_list("pk", flat=True))
        return self._show_datasets([*datasets.queryset.filter(pk__in=ids)])

    def retrieve(self, request: Request, pk: UUID) -> Response:
        """One data set. After an upload, poll until `status` is `listed` or `failed`."""
        if not (dataset := queries.visible_dataset(self.user, pk)):
            raise Http404
        return self.show(dataset)

    @extend_schema(request={"multipart/form-data": shapes.NewDatasetSerializer}, parameters=[KEY])
    def create(self, request: Request) -> Response:
        """Upload a file. With a schema it goes on to be listed, and without one it waits as a draft."""
        require_provider(self.user)
        _refuse_oversized(request)
        given = shapes.NewDatasetSerializer.read(request.data)
        made = uploaded_once(request, lambda take_key: services.upload(self.user, along=take_key, **given))
        return self.show(get_object_or_404(self.get_queryset(), pk=made), status=201)

    @extend_schema(request={"application/json": shapes.OfferChangeSerializer})
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change the offer or its description, at no budget. Orders already placed keep their price and licence."""
        dataset = self.own_dataset()
        services.update_offer(self.user, dataset, **shapes.OfferChangeSerializer.read(request.data))
        return self.show(dataset)

    def destroy(self, request: Request, pk: str) -> Response:
        """Discard a draft or a failed data set, with its file."""
        drafts.discard(self.user, self.get_object())
        return Response(status=204)

    @get_action(shapes.DraftSerializer)
    def draft(self, request: Request, pk: str) -> Response:
        """The proposed schema, and how the file reads under the reviewed one. For the provider only."""
        return self.show(queries.first_upload(self.user, self.get_object()), shapes.DraftSerializer)

    @post_action({"application/json": shapes.SchemaChoiceSerializer}, responses=shapes.ListingCostSerializer)
    def review(self, request: Request, pk: str) -> Response:
        """What listing a draft under this schema would cost. Free. The draft then gains a `profile`."""
        dataset = self.own_dataset()
        cost = drafts.review(self.user, dataset, **shapes.SchemaChoiceSerializer.read(request.data))
        return self.show(cost, shapes.ListingCostSerializer)

    @post_action({"application/json": shapes.OpeningSerializer})
    def reread(self, request: Request, pk: str) -> Response:
        """Read the file of a draft or a failed data set again, with another encoding or sheet."""
        dataset = self.own_dataset()
        drafts.reread(self.user, dataset, **shapes.OpeningSerializer.read(request.data))
        return self.show(dataset)

    @post_action({"application/json": shapes.ConfirmationSerializer})
    def confirm(self, request: Request, pk: str) -> Response:
        """Confirm the schema of a draft or a failed data set, and list it."""
        dataset = self.own_dataset()
        drafts.confirm(self.user, dataset, **shapes.ConfirmationSerializer.read(request.data))
        return self.show(dataset)

    @post_action({"multipart/form-data": shapes.GroundChangeSerializer}, url_path="ground")
    def change_ground(self, request: Request, pk: str) -> Response:
        """Add, replace or remove the public places, outline or towers. What is left out stays. It costs no budget."""
        dataset = self.own_dataset()
        _refuse_oversized(request)
        ground.change(self.user, dataset, **shapes.GroundChangeSerializer.read(request.data))
        return self.show(dataset)

    @get_action({(200, "text/csv"): str})
    def sample(self, request: Request, pk: str) -> HttpResponse:
        """Dummy rows in a synthetic release's columns, made from the public schema alone. Free."""
        schema = self.get_object().require_schema()
        return HttpResponse(sample_csv(schema), content_type="text/csv; charset=utf-8")

    @get_action(DatasetBudgetSerializer)
    def budget(self, request: Request, pk: str) -> Response:
        """What the data set's ledger stands at, and the largest order that the caller can place."""
        return self.show(queries.budget_of(self.user, self.get_object()), DatasetBudgetSerializer)

    @get_action(ReleaseOnSaleSerializer(many=True))
    def releases(self, request: Request, pk: str) -> Response:
        """Releases already made, which can be bought at no budget."""
        return self.show_page(already_made(self.get_object()), ReleaseOnSaleSerializer)

    @get_action(shapes.DatasetSerializer(many=True))
    def joinable(self, request: Request, pk: str) -> Response:
        """The listings, here and at peers, that can go into one joint release with this one."""
        return self._show_datasets(self.page_of(queries.with_stops(queries.joinable_with(self.get_object()))))

    @get_action(shapes.VersionSerializer(many=True))
    def versions(self, request: Request, pk: str) -> Response:
        """The versions that can be ordered from, newest first. Its provider also gets those that are off sale."""
        return self.show_page(queries.visible_versions(self.user, self.get_object()), shapes.VersionSerializer)

    @extend_schema(
        request={"multipart/form-data": shapes.NewVersionSerializer},
        responses={201: shapes.UploadSerializer},
        parameters=[KEY],
    )
    @versions.mapping.post
    def add_version(self, request: Request, pk: str) -> Response:
        """Upload a later file, on the same ledger. Poll `uploads/ID/` for the result."""
        dataset = self.own_dataset()
        _refuse_oversized(request)
        given = shapes.NewVersionSerializer.read(request.data)
        made = uploaded_once(
            request, lambda take_key: services.add_version(self.user, dataset, along=take_key, **given)
        )
        return self.show(get_object_or_404(dataset.uploads, pk=made), shapes.UploadSerializer, 201)

    def _show_datasets(self, page: Sequence[Dataset]) -> Response:
        queries.load_first_uploads(self.user, page)
        return self.show_as_page(page, shapes.DatasetSerializer)


class Uploads(ListModelMixin, RetrieveModelMixin, Resource):
    """The caller's own uploads, each with its notes or the cause of its failure."""

    serializer_class = shapes.UploadSerializer
    parser_classes = [JsonParser, MultiPartParser]
    visible_to = staticmethod(queries.visible_uploads)

    @post_action(shapes.RemedySerializer)
    def resume(self, request: Request, pk: str) -> Response:
        """Try a version that its review held again, with a remedy and the same file. Poll it as before."""
        upload = self.get_object()
        versions.resume(self.user, upload, **shapes.RemedySerializer.read(request.data))
        return self.show(upload)

    def destroy(self, request: Request, pk: str) -> Response:
        """Give up a version that its review held, and delete its file."""
        versions.discard(self.user, self.get_object())
        return Response(status=204)


class Dcat(Resource):
    @extend_schema(
        parameters=[OpenApiParameter("page", int), OpenApiParameter("page_size", int)],
        responses={(200, dcat.MEDIA_TYPE): dict[str, Any]},
        tags=["datasets"],
    )
    def retrieve(self, request: Request) -> Response:
        """The catalogue as DCAT 3 in JSON-LD. Follow `hydra:next`, under `hydra:view`, for the next page."""
        pages = Pages()
        pages.paginate_queryset(queries.catalogue(), request)
        assert pages.page is not None
        return Response(dcat.catalogue_page(request, pages.page), content_type=dcat.MEDIA_TYPE)


def _refuse_oversized(request: Request) -> None:
    """Before the body is read, so that it never reaches the disk."""
    most = settings.STOA_MAX_UPLOAD_BYTES
    if int(request.headers.get("Content-Length") or 0) > most + settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        raise InputError(f"The file is larger than the limit of {most:,} bytes.", "file")
