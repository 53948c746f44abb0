from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from marketplace.api.fields import Flag, Input
from marketplace.api.serializers.datasets import DatasetSerializer
from marketplace.datasets.models import Dataset
from marketplace.datasets.search import MAX_TEXT
from marketplace.orders import exhibits

_MOST_IDS = 100


class BarSerializer(serializers.Serializer):
    label = serializers.CharField()  # type: ignore[assignment]
    estimate = serializers.FloatField()
    low = serializers.FloatField(allow_null=True, help_text="Of the 95% interval. Null for made-up rows.")
    high = serializers.FloatField(allow_null=True)


class ChartSerializer(serializers.Serializer):
    title = serializers.CharField()
    column = serializers.CharField(help_text="The column whose values the labels are, or blank.")
    bars = BarSerializer(many=True)
    left_out = serializers.IntegerField(help_text="How many more bars there were.")


class ExhibitSerializer(serializers.Serializer):
    release = serializers.UUIDField(source="release_id", allow_null=True, help_text="Null for the listing's answers.")
    charts = ChartSerializer(many=True)


class ExhibitsSerializer(serializers.Serializer):
    sources = serializers.SerializerMethodField(help_text="Empty until the provider chooses some.")

    @extend_schema_field(ExhibitSerializer(many=True))
    def get_sources(self, dataset: Dataset) -> Any:
        return ExhibitSerializer(exhibits.shown(dataset), many=True).data


class ChartChoiceSerializer(Input):
    listing = Flag(required=False, help_text="True shows the noisy counts that found the listing's domains.")
    releases = serializers.ListField(
        child=serializers.UUIDField(),
        required=False,
        help_text="Releases to chart. Whoever sees the listing then has these figures without paying.",
    )


class PublicListingSerializer(DatasetSerializer):
    class Meta:
        model = Dataset
        fields = [
            *("id", "title", "description", "provider", "kind", "schema", "columns", "tags", "update_frequency"),
            *("first_day", "last_day", "people", "people_error", "licence", "base_price", "price_per_epsilon"),
        ]

    def to_representation(self, instance: Dataset) -> dict[str, Any]:
        """The same for every caller."""
        return serializers.ModelSerializer.to_representation(self, instance)


class PublicSearchSerializer(serializers.Serializer):
    q = serializers.CharField(required=False, allow_blank=True, max_length=MAX_TEXT)
    tag = serializers.CharField(required=False, allow_blank=True, max_length=MAX_TEXT)


@extend_schema_field({"type": "array", "items": {"type": "string", "format": "uuid"}, "maxItems": _MOST_IDS})
class FirstIds(serializers.Field):
    def to_representation(self, value: Any) -> list[str]:
        return [str(row.pk) for row in value[:_MOST_IDS]]


class AttentionSerializer(serializers.Serializer):
    orders_to_approve = FirstIds()
    subscriptions_to_approve = FirstIds()
    held_versions = FirstIds(help_text="Uploads that stopped at their review.")
    low_budgets = FirstIds(help_text="Data sets that have spent four fifths of their budget.")
    open_orders = FirstIds()
    deliveries = FirstIds(help_text="The caller's newest delivered orders.")
    paused_subscriptions = FirstIds()
    sign_ups = serializers.IntegerField(help_text="How many wait for an admin.")
    cap_requests = serializers.IntegerField(help_text="How many wait for an admin.")
