from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from marketplace.api.fields import Input
from marketplace.api.serializers.accounts import TokenSerializer
from marketplace.gateway.counts import counts_of
from marketplace.gateway.models import DEFAULT_K, LEAST_K, Gateway, LocationService, Predictor
from mechanisms.lbs.anonymizer.messages import MAX_K


class LocationServiceSerializer(serializers.ModelSerializer):
    class Meta:
        model = LocationService
        fields = ["id", "name"]


class GatewaySettingsSerializer(Input):
    k = serializers.IntegerField(min_value=LEAST_K, max_value=MAX_K, default=DEFAULT_K)
    service = serializers.UUIDField(required=False, allow_null=True, help_text="Without one, the table of places.")
    cache = serializers.UUIDField(required=False, allow_null=True, help_text="An lbs-cache release of the data set.")


class ValidationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Predictor
        fields = ["version", "error_metres", "baseline_metres", "people_trained", "people_validated"]


class GatewayTokenSerializer(TokenSerializer):
    status = serializers.CharField(
        read_only=True, help_text="`active`, `revoked`, or `stopped` while its maker is not a provider here."
    )
    made_by = serializers.CharField(source="user.username", read_only=True)

    class Meta(TokenSerializer.Meta):
        fields = [*TokenSerializer.Meta.fields, "made_by"]


class QueryCountsSerializer(serializers.Serializer):
    hits = serializers.IntegerField(help_text="Answered from the cache.")
    waits = serializers.IntegerField(help_text="Answered after waiting for the location server.")
    fallbacks = serializers.IntegerField(help_text="Those of the answers for which too few people were about.")
    failures = serializers.IntegerField(help_text="Not answered, since the location server failed.")


class GatewayCountsSerializer(serializers.Serializer):
    last_day = QueryCountsSerializer(help_text="This hour and the 23 before it.")
    in_all = QueryCountsSerializer()


class GatewaySerializer(serializers.ModelSerializer):
    guarantee = serializers.CharField(default="k-anonymity, not differential privacy")
    has_server = serializers.BooleanField(help_text="False once an admin has withdrawn its service.")
    predictor = serializers.SerializerMethodField(help_text="`lstm` or `constant-velocity`.")
    validation = ValidationSerializer(allow_null=True)
    counts = serializers.SerializerMethodField()

    class Meta:
        model = Gateway
        fields = [
            *("dataset", "guarantee", "k", "service", "has_server", "cache"),
            *("predictor", "training", "progress", "error", "validation", "counts"),
        ]

    def get_predictor(self, gateway: Gateway) -> str:
        return "lstm" if gateway.lstm else "constant-velocity"

    @extend_schema_field(GatewayCountsSerializer)
    def get_counts(self, gateway: Gateway) -> dict[str, dict[str, int]]:
        return counts_of(gateway)
