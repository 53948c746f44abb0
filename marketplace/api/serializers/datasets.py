from typing import Any, get_args

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from marketplace.api.fields import (
    ColumnNotes,
    Credits,
    Domains,
    Epsilon,
    Flag,
    GivenSchema,
    Input,
    JsonObject,
    Number,
    Tags,
)
from marketplace.api.serializers.ledgers import PaceSerializer
from marketplace.datasets.models import Dataset, Erasure, Upload, Version
from marketplace.datasets.queries import first_upload, is_on_sale
from marketplace.datasets.search import LOCAL, MAX_TEXT
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.model import Kind

KINDS = get_args(Kind)
_DAY = "Of the period that the data covers, such as 2025-01-31. Blank leaves it to the public schema."
_MODES = {"invalid_choice": 'Choose "append" or "replace".'}


class OfferSerializer(Input):
    title = serializers.CharField(required=False)
    description = serializers.CharField(required=False, allow_blank=True)
    licence = serializers.CharField(required=False)
    approval = serializers.ChoiceField(
        Dataset.Approval.choices,
        required=False,
        help_text="`manual` at first.",
        error_messages={"invalid_choice": 'Choose "manual" or "automatic".'},
    )
    max_order_epsilon = Epsilon(required=False, help_text="The largest single order; 1 at first.")
    buyer_share = Number(required=False, help_text="The share of the budget that one buyer may use; 0.5 at first.")
    base_price = Credits(required=False, help_text="10.00 at first.")
    price_per_epsilon = Credits(required=False, help_text="100.00 at first.")
    shared = Flag(required=False, help_text="Whether this node's peers list it and sell from it; false at first.")
    public = Flag(required=False, help_text="Whether visitors who are not signed in see the listing; false at first.")
    tags = Tags(required=False, help_text="A list, or text with commas. They replace the earlier ones.")
    update_frequency = serializers.ChoiceField(
        Dataset.Frequency.values,
        required=False,
        allow_blank=True,
        error_messages={"invalid_choice": f"Choose from {', '.join(Dataset.Frequency.values)}, or leave it blank."},
    )
    first_day = serializers.CharField(required=False, allow_blank=True, help_text=_DAY)
    last_day = serializers.CharField(required=False, allow_blank=True, help_text=_DAY)


class OfferChangeSerializer(OfferSerializer):
    columns = ColumnNotes(required=False, help_text="What is left out stays, and null goes back to the schema's.")


class ColumnSerializer(serializers.Serializer):
    name = serializers.CharField()
    description = serializers.CharField()
    unit = serializers.CharField()


class OpeningSerializer(Input):
    encoding = serializers.CharField(required=False, help_text="Of a text file, such as cp1252; UTF-8 at first.")
    sheet = serializers.CharField(required=False, allow_blank=True, help_text="Of a workbook with several.")


class PublicTowersSerializer(Input):
    public_towers = Flag(
        required=False, help_text="True lets buyers see where the towers are, and puts made-up records on them."
    )


class NewGroundSerializer(PublicTowersSerializer):
    places = serializers.FileField(
        required=False,
        allow_empty_file=True,
        help_text="Public places: latitude, longitude, name and category. Buyers see them, and made-up records lie on "
        "them. Never make this table from the private records.",
    )
    outline = serializers.FileField(
        required=False,
        allow_empty_file=True,
        help_text="A public outline of the area, as GeoJSON polygons. Made-up records stay inside it.",
    )


class GroundChangeSerializer(NewGroundSerializer):
    remove_places = Flag(required=False)
    remove_outline = Flag(required=False)


class GroundSerializer(serializers.Serializer):
    places = serializers.BooleanField()
    outline = serializers.BooleanField()
    towers = serializers.BooleanField()


class NewDatasetSerializer(OfferSerializer, OpeningSerializer, NewGroundSerializer):
    file = serializers.FileField(allow_empty_file=True)
    title = serializers.CharField()
    schema = GivenSchema(required=False, help_text="JSON text. Without it, the data set waits as a draft.")
    schema_from = serializers.UUIDField(
        required=False, help_text="In place of `schema`: a listed data set whose schema to adopt, to be joined with it."
    )
    towers = serializers.FileField(
        required=False, allow_empty_file=True, help_text="Each tower's id, latitude and longitude, for call records."
    )
    epsilon_cap = Epsilon(required=False, help_text="The lifetime budget. Give this or `ledger`.")
    delta = Number(required=False, help_text="1e-9 by default; 0 for pure ε.")
    versions = serializers.IntegerField(required=False, help_text="Paces the budget for so many, this one included.")
    ledger = serializers.UUIDField(required=False, help_text="The ledger of a data set about the same people.")
    fresh_budget = Flag(required=False, help_text="True gives people whom you uploaded before a second budget.")


class DatasetSerializer(serializers.ModelSerializer):
    on_sale = serializers.SerializerMethodField(help_text="Listed, not frozen, and its provider not suspended.")
    provider = serializers.CharField(source="provider.name")
    kind = serializers.ChoiceField(KINDS, source="schema.kind", allow_null=True)
    node = serializers.CharField(
        source="provider.peer.name", allow_null=True, help_text="Null when the data set is local."
    )
    harvested_at = serializers.DateTimeField(
        source="provider.peer.harvested_at", allow_null=True, help_text="When that node's listings were last read."
    )
    schema = JsonObject(source="latest.schema_document", allow_null=True, help_text="Null until it is listed.")
    columns = ColumnSerializer(many=True)
    tags = serializers.ListField(child=serializers.CharField())
    update_frequency = serializers.CharField(help_text="Such as `monthly`. Blank if the provider has not said.")
    first_day = serializers.DateField(source="period.first", allow_null=True, help_text="Stated, or by the schema.")
    last_day = serializers.DateField(source="period.last", allow_null=True)
    version = serializers.IntegerField(source="latest.number", allow_null=True)
    delta = serializers.FloatField(source="ledger.delta")
    max_order_epsilon = serializers.FloatField()
    buyer_share = serializers.FloatField()
    pace = PaceSerializer(allow_null=True, help_text="Null unless the budget is paced.")
    ground = serializers.SerializerMethodField(help_text="What is public about its land. Null for a peer's.")
    base_price = Credits()
    price_per_epsilon = Credits()
    ledger = serializers.UUIDField(source="ledger_id", required=False, help_text="For its provider only.")
    notes = serializers.ListField(child=serializers.CharField(), required=False, help_text="For its provider only.")
    error = serializers.CharField(required=False, help_text="For its provider only: why it failed.")

    class Meta:
        model = Dataset
        fields = [
            *("id", "status", "title", "description", "provider", "kind", "node", "schema", "version"),
            *("people", "people_error", "delta", "licence", "approval", "max_order_epsilon", "buyer_share"),
            *("base_price", "price_per_epsilon", "created_at", "ledger", "notes", "error"),
            *("shared", "harvested_at", "join_key", "on_sale", "pace", "ground"),
            *("public", "tags", "update_frequency", "first_day", "last_day", "columns"),
        ]

    @extend_schema_field(GroundSerializer(allow_null=True))
    def get_ground(self, dataset: Dataset) -> dict[str, bool] | None:
        parts = {name: bool(getattr(dataset, f"{name}_key")) for name in ("places", "outline", "towers")}
        return None if dataset.remote_id else parts

    def get_on_sale(self, dataset: Dataset) -> bool:
        return is_on_sale(dataset)

    def to_representation(self, instance: Dataset) -> dict[str, Any]:
        shown, user = super().to_representation(instance), self.context["request"].user
        if user.provides_for(instance.provider_id):
            first = first_upload(user, instance)
            return shown | {"notes": first.notes, "error": first.error}
        del shown["ledger"]
        return shown


class SchemaChoiceSerializer(Input):
    schema = GivenSchema()


class ConfirmationSerializer(SchemaChoiceSerializer):
    ledger = serializers.UUIDField(required=False, help_text="Moves it to the ledger of the same people.")
    fresh_budget = Flag(required=False, help_text="True gives people whom you uploaded before a second budget.")


class DraftSerializer(serializers.Serializer):
    status = serializers.ChoiceField(Dataset.Status.choices, source="dataset.status")
    proposal = JsonObject(
        source="advice", allow_null=True, help_text="A schema guessed from the file. Null until a worker has read it."
    )
    schema = JsonObject(source="schema_json", allow_null=True, help_text="The one last reviewed or confirmed.")
    profile = JsonObject(allow_null=True, help_text="How the file reads under the reviewed schema.")
    error = serializers.CharField()
    same_people = serializers.UUIDField(
        source="same_people_id",
        allow_null=True,
        help_text="The ledger that has its people, if listing failed for that.",
    )


class ListingCostSerializer(serializers.Serializer):
    epsilon = serializers.FloatField()
    share = serializers.FloatField(help_text="Of the budget.")
    people_needed = serializers.DictField(
        child=serializers.IntegerField(),
        help_text="For each undeclared column, to have a category or its bounds found.",
    )


class WideningSerializer(Input):
    domains = Domains(
        required=False, help_text="For each column, categories to add (`enum`) or wider bounds. They become public."
    )
    period_end = serializers.CharField(required=False, help_text="The last day of the data, such as 2025-01-31.")


class RemedySerializer(WideningSerializer, OpeningSerializer):
    mode = serializers.ChoiceField(["append", "replace"], required=False, error_messages=_MODES)
    only_new = Flag(required=False, help_text="True appends only the rows that the data set does not hold yet.")
    accept = Flag(required=False, help_text="True puts the version on sale whatever its review finds.")
    fresh_budget = Flag(required=False, help_text="True accepts people whom you uploaded before on another ledger.")


class NewVersionSerializer(RemedySerializer, PublicTowersSerializer):
    file = serializers.FileField(allow_empty_file=True)
    mode = serializers.ChoiceField(["append", "replace"], error_messages=_MODES)
    towers = serializers.FileField(required=False, allow_empty_file=True, help_text="By default, the last one sent.")


class VersionChoiceSerializer(Input):
    version = serializers.IntegerField(min_value=1)


class VersionSerializer(serializers.ModelSerializer):
    schema = JsonObject(source="schema_document")
    period = serializers.CharField(
        allow_null=True, help_text="The days that it added, as an order's `period` takes them, if the data has a time."
    )

    class Meta:
        model = Version
        fields = ["number", "on_sale", "period", "schema", "created_at"]


class UploadSerializer(serializers.ModelSerializer):
    version = serializers.IntegerField(source="version.number", allow_null=True)
    notes = serializers.ListField(child=serializers.CharField())
    review = JsonObject(
        allow_null=True, help_text="Of a version that is held with its file: how that was read, and the `concerns`."
    )

    class Meta:
        model = Upload
        fields = [
            "id",
            "status",
            "dataset",
            "mode",
            "file_name",
            "encoding",
            "sheet",
            "version",
            "progress",
            "notes",
            "error",
            "review",
            "created_at",
        ]


class SearchSerializer(serializers.Serializer):
    q = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_TEXT,
        help_text="Words and quoted phrases. Each must be in the listing's text, or name its kind or a product.",
    )
    tag = serializers.CharField(required=False, allow_blank=True, max_length=MAX_TEXT, help_text="One whole tag.")
    kind = serializers.ChoiceField(KINDS, required=False)
    product = serializers.ChoiceField([*PRODUCTS], required=False, help_text="Keeps those that it can be made from.")
    node = serializers.CharField(required=False, help_text=f"A peer's name, or `{LOCAL}`.")
    max_price = Credits(required=False, help_text="The most that an order of ε = 1 may cost.")
    has_budget = serializers.BooleanField(
        required=False, help_text="True leaves out those with under 1% free, unless paced."
    )


class PeopleSerializer(Input):
    people = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Ids, as they stand in the person column."
    )
    file = serializers.FileField(
        required=False, help_text="In place of `people`: one id a line, or a table with the person column."
    )


class NewErasureSerializer(PeopleSerializer):
    retire = serializers.BooleanField(
        required=False, help_text="Also retire every release and measurement made so far, which may rest on them."
    )


class ErasureSerializer(serializers.ModelSerializer):
    class Meta:
        model = Erasure
        fields = ["id", "status", "everything", "retire", "people_listed", "people_found", "created_at"]


class ReadmissionSerializer(serializers.Serializer):
    people_readmitted = serializers.IntegerField(help_text="Those of the listed people who were being kept out.")


class EarningsSerializer(serializers.Serializer):
    earned = Credits()
    orders_delivered = serializers.IntegerField()
    orders_waiting = serializers.IntegerField(help_text="For the provider's approval.")
