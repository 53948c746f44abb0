from typing import Any
from uuid import UUID

from django.urls import reverse
from drf_spectacular.utils import OpenApiExample, extend_schema_field, extend_schema_serializer
from rest_framework import serializers

from marketplace.api.fields import Credits, Epsilon, Input, JsonObject, Number, ProductName, ProductOptions, Purpose
from marketplace.api.serializers.datasets import KINDS
from marketplace.api.serializers.ledgers import PaceSerializer
from marketplace.orders.kinds.registry import kind_of
from marketplace.orders.models import Fidelity, Order, Release, ReleaseFile
from marketplace.orders.queries import files_of
from marketplace.orders.quotes import Quote
from mechanisms.joint.schemas import MAX_DATASETS
from mechanisms.releases.contract import Product

_EXAMPLES = {
    "A new release": {"dataset": "ID", "product": "synthetic-table", "epsilon": 1, "options": {"rows": 1000}},
    "A joint release": {"datasets": ["ID", "ID"], "product": "clusters", "epsilon": 1},
    "A release already made": {"release": "ID"},
    "More rows from your own release": {"from_release": "ID", "options": {"rows": 5000}},
}


@extend_schema_serializer(examples=[OpenApiExample(name, body, request_only=True) for name, body in _EXAMPLES.items()])
class NewOrderSerializer(Input):
    """Give `dataset` or `datasets`, `product` and `epsilon`; or `release`; or `from_release`."""

    dataset = serializers.UUIDField(required=False, allow_null=True)
    datasets = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        allow_null=True,
        help_text=f"2 to {MAX_DATASETS} that can be joined, for one joint release. Each is charged `epsilon`.",
    )
    product = ProductName(required=False, allow_null=True)
    epsilon = Epsilon(required=False, allow_null=True)
    options = ProductOptions(required=False, allow_null=True)
    version = serializers.IntegerField(required=False, allow_null=True, help_text="The latest by default.")
    release = serializers.UUIDField(required=False, allow_null=True, help_text="Buys a release already made.")
    from_release = serializers.UUIDField(required=False, allow_null=True, help_text="Derives from one of your own.")
    fresh = serializers.BooleanField(
        required=False, allow_null=True, help_text="Noise of its own at the full charge, in place of earlier answers."
    )
    max_price = Credits(required=False, allow_null=True, help_text="The order is refused if it costs more.")
    licence = serializers.CharField(
        required=False, allow_null=True, trim_whitespace=False, help_text="The order is refused if it has another."
    )
    purpose = Purpose()


class NewQuoteSerializer(NewOrderSerializer):
    """The body of an order, in which `precision` may take the place of `epsilon`."""

    precision = Number(
        required=False,
        allow_null=True,
        help_text="The greatest `expected_error.value` that will do. The quote is for the least ε that reaches it.",
    )


class OrderFilterSerializer(serializers.Serializer):
    status = serializers.ChoiceField(Order.Status.choices, required=False)
    dataset = serializers.UUIDField(required=False)


class RejectionSerializer(Input):
    reason = serializers.CharField(required=False, allow_blank=True, help_text="The buyer sees it.")


class ChargeSerializer(serializers.Serializer):
    epsilon = serializers.FloatField(help_text="What is newly spent, taken on its own. 0 if nothing new is asked.")
    share = serializers.FloatField(help_text="The same, as a share of the lifetime budget.")
    reused_epsilon = serializers.FloatField(help_text="What other orders pay for, taken on its own.")
    reused_share = serializers.FloatField(help_text="The same, as a share of all that the release rests on.")


class OrderSerializer(serializers.ModelSerializer):
    charge = ChargeSerializer(allow_null=True, help_text="If it rests on a ledger at this node.")
    datasets = serializers.SerializerMethodField(help_text="All of a joint order's, or else the one.")
    buyer = serializers.CharField()
    version = serializers.IntegerField(source="version.number")
    options = JsonObject()
    epsilon = serializers.FloatField()
    budget_share = serializers.FloatField(
        allow_null=True, help_text="The share of the lifetime budget that it takes, if it takes any at this node."
    )
    price = Credits()

    class Meta:
        model = Order
        fields = [
            *("id", "status", "kind", "release", "buyer", "dataset", "datasets", "version", "product", "options"),
            *("epsilon", "fresh", "budget_share", "charge", "price", "licence", "reason", "created_at", "expires_at"),
            "purpose",
        ]

    def get_datasets(self, order: Order) -> list[UUID]:
        return [each.dataset_id for each in kind_of(order).parts(order) or [order]]


class ReleaseSerializer(serializers.ModelSerializer):
    """What anyone may know of a release."""

    version = serializers.IntegerField(source="version.number")
    options = JsonObject()
    epsilon = serializers.FloatField()
    delta = serializers.FloatField(source="dataset.ledger.delta")
    derived_from = serializers.UUIDField(source="source_id", allow_null=True)

    class Meta:
        model = Release
        fields = ["id", "dataset", "version", "product", "options", "epsilon", "delta", "derived_from", "created_at"]


class ReleaseOnSaleSerializer(ReleaseSerializer):
    price = Credits()

    class Meta(ReleaseSerializer.Meta):
        fields = [*ReleaseSerializer.Meta.fields, "price"]


class FileSerializer(serializers.ModelSerializer):
    url = serializers.SerializerMethodField()

    class Meta:
        model = ReleaseFile
        fields = ["name", "size", "sha256", "url"]

    def get_url(self, file: ReleaseFile) -> str:
        return self.context["request"].build_absolute_uri(
            reverse("api:release-file", args=[file.release_id, file.name])
        )


class JoinedDatasetSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    title = serializers.CharField()
    provider = serializers.CharField()
    node = serializers.CharField(allow_null=True)
    version = serializers.IntegerField()
    epsilon = serializers.FloatField()
    delta = serializers.FloatField()


class ComposedGuaranteeSerializer(serializers.Serializer):
    person_in = serializers.IntegerField(help_text="It holds for a person who is in this many of the data sets.")
    epsilon = serializers.FloatField()
    delta = serializers.FloatField()


class JointSerializer(serializers.Serializer):
    datasets = JoinedDatasetSerializer(many=True)
    composed = ComposedGuaranteeSerializer(many=True)


class OwnedReleaseSerializer(ReleaseSerializer):
    joint = JointSerializer(allow_null=True, help_text="If it comes from several data sets. `dataset` is the first.")
    files = serializers.SerializerMethodField()

    class Meta(ReleaseSerializer.Meta):
        fields = [*ReleaseSerializer.Meta.fields, "joint", "files"]

    @extend_schema_field(FileSerializer(many=True))
    def get_files(self, release: Release) -> Any:
        return FileSerializer(files_of(self.context["request"].user, release), many=True, context=self.context).data


class InstalmentSerializer(serializers.Serializer):
    release = ReleaseSerializer()
    first_day = serializers.DateField(source="period.first", allow_null=True, help_text="Null if the data has no time.")
    last_day = serializers.DateField(source="period.last", allow_null=True)
    superseded = serializers.BooleanField(
        source="is_superseded", help_text="By another of the same days, from a later version or at a larger ε."
    )


class FigureSerializer(serializers.Serializer):
    name = serializers.CharField()
    value = serializers.FloatField()
    explanation = serializers.CharField()


class FidelityReportSerializer(serializers.Serializer):
    figures = FigureSerializer(many=True)
    columns = FigureSerializer(many=True)


class FidelitySerializer(serializers.ModelSerializer):
    report = FidelityReportSerializer(allow_null=True)

    class Meta:
        model = Fidelity
        fields = ["status", "report"]


class ExpectedErrorSerializer(serializers.Serializer):
    measure = serializers.CharField()
    value = serializers.FloatField()
    interval = serializers.ListField(
        child=serializers.FloatField(), allow_null=True, help_text="Holds the error nine times in ten."
    )
    explanation = serializers.CharField()
    mostly_noise = serializers.BooleanField(help_text="A warning: choose a larger ε, or a data set with more people.")


class DrawSerializer(serializers.Serializer):
    from_release = serializers.UUIDField(source="release.pk", help_text="Order with this and `options`, for free.")
    options = JsonObject()
    epsilon = serializers.FloatField(source="release.epsilon")
    owned = serializers.BooleanField(source="is_owned", help_text="If not, first order it as `release`.")
    price = Credits(help_text="Of that resale, or 0 if the release is owned.")


class QuoteSerializer(serializers.Serializer):
    kind = serializers.ChoiceField(Order.Kind.choices)
    dataset = serializers.UUIDField(source="dataset.pk")
    datasets = serializers.SerializerMethodField(help_text="All of a joint order's, or else the one.")
    version = serializers.IntegerField(source="version.number")
    product = serializers.CharField()
    options = JsonObject()
    epsilon = serializers.FloatField()
    price = Credits()
    licence = serializers.CharField(help_text="Ordering accepts it.")
    needs_approval = serializers.BooleanField()
    needs_purpose = serializers.BooleanField(help_text="Whether an order is refused without a `purpose`.")
    fresh = serializers.BooleanField()
    charge = ChargeSerializer(allow_null=True, help_text="For a new release of one data set.")
    fits = serializers.BooleanField(help_text="Whether the budget and the limits allow this order now.")
    expected_error = ExpectedErrorSerializer(allow_null=True)
    largest_order_epsilon = serializers.FloatField(allow_null=True)
    limit = serializers.CharField(
        source="room.limit", allow_null=True, help_text="What sets `largest_order_epsilon`, named as in a 409."
    )
    pace = PaceSerializer(source="dataset.pace", allow_null=True, help_text="What later versions will have, if paced.")
    limited_by = serializers.UUIDField(source="tightest.pk", allow_null=True, help_text="That limit's data set.")
    existing_releases = ReleaseOnSaleSerializer(
        source="existing", many=True, help_text="With the same options and no smaller ε. They cost no budget."
    )
    free_draw = DrawSerializer(
        source="draw", allow_null=True, help_text="From a release that differs only in `rows`, `people` or `days`."
    )
    earlier_orders = OrderSerializer(
        source="earlier", many=True, help_text="Your organisation's open and delivered ones for the same, at any ε."
    )

    def get_datasets(self, quote: Quote) -> list[UUID]:
        return [each.dataset.pk for each in quote.parts or [quote]]


class TierSerializer(serializers.Serializer):
    name = serializers.CharField()
    epsilon = serializers.FloatField(help_text="Quote or order with this.")
    price = Credits()
    in_brief = serializers.CharField(help_text="The expected error, in one line.")
    expected_error = ExpectedErrorSerializer()
    already_measured = serializers.BooleanField(source="is_measured", help_text="If so, it costs no budget.")


class TiersSerializer(serializers.Serializer):
    offers = TierSerializer(many=True, help_text="Up to three, the cheapest first. None if no order fits.")


class ProductSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = serializers.CharField()
    question = serializers.CharField(help_text="What it answers, in a buyer's words.")
    summary = serializers.CharField()
    takes = serializers.ListField(child=serializers.ChoiceField(KINDS))
    options = serializers.SerializerMethodField(help_text="A JSON Schema.")
    derivations = serializers.SerializerMethodField(help_text="The options for deriving it, by the source's product.")

    @extend_schema_field(JsonObject)
    def get_options(self, product: Product[Any, Any]) -> dict[str, Any]:
        return product.options.model_json_schema()

    @extend_schema_field(JsonObject)
    def get_derivations(self, product: Product[Any, Any]) -> dict[str, Any]:
        return {source: way.options.model_json_schema() for source, way in product.derivations.items()}
