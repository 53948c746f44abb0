from rest_framework import serializers

from marketplace.api.fields import Input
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


class GatewaySerializer(serializers.ModelSerializer):
    guarantee = serializers.CharField(default="k-anonymity, not differential privacy")
    has_server = serializers.BooleanField(help_text="False once an admin has withdrawn its service.")
    predictor = serializers.SerializerMethodField(help_text="`lstm` or `constant-velocity`.")
    validation = ValidationSerializer(allow_null=True)

    class Meta:
        model = Gateway
        fields = [
            *("dataset", "guarantee", "k", "service", "has_server", "cache"),
            *("predictor", "training", "progress", "error", "validation"),
        ]

    def get_predictor(self, gateway: Gateway) -> str:
        return "lstm" if gateway.lstm else "constant-velocity"
