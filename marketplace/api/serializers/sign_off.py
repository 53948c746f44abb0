from django.urls import reverse
from rest_framework import serializers

from marketplace.api.fields import Input, JsonObject
from marketplace.api.serializers.datasets import ErasureSerializer
from marketplace.api.serializers.operations import EventSerializer
from marketplace.api.serializers.orders import FileSerializer, OrderSerializer
from marketplace.api.serializers.subscriptions import SubscriptionSerializer
from marketplace.api.serializers.window import ExhibitSerializer
from marketplace.orders.models import ReleaseFile


class AdmissionSerializer(Input):
    requires_purpose = serializers.BooleanField(help_text="Whether each order and subscription must have a `purpose`.")
    allowed_buyers = serializers.ListField(
        child=serializers.CharField(),
        allow_null=True,
        help_text="Organisations by name, or `NAME (ID) at PEER`. Null lets anyone buy, and an empty list no one.",
    )


class NewErasureDateSerializer(Input):
    date = serializers.DateField(allow_null=True, help_text="In UTC, and more than 7 days ahead. Null clears it.")


class ErasureDateSerializer(serializers.Serializer):
    date = serializers.DateField(source="day", allow_null=True)
    due_at = serializers.DateTimeField(allow_null=True, help_text="Later than `date` if the warning needs more time.")


class OwnEventSerializer(EventSerializer):
    by = serializers.CharField(source="actor", allow_null=True, help_text="A member, an organisation or an admin.")
    reason = serializers.CharField(source="details")


class SoldFileSerializer(FileSerializer):
    def get_url(self, file: ReleaseFile) -> str:
        order = self.context["view"].kwargs["pk"]
        return self.context["request"].build_absolute_uri(reverse("api:sold-file", args=[order, file.name]))


class AssessedVersionSerializer(serializers.Serializer):
    version = serializers.IntegerField(source="version.number")
    file_name = serializers.CharField()
    created_at = serializers.DateTimeField()
    notes = serializers.ListField(child=serializers.CharField(), help_text="What was dropped or changed on reading.")
    dropped = JsonObject(help_text="The shares of its rows that were dropped, by cause.")


class AssessmentSerializer(serializers.Serializer):
    dataset = serializers.UUIDField(source="dataset.pk")
    title = serializers.CharField(source="dataset.title")
    made_at = serializers.DateTimeField()
    person = serializers.CharField()
    guarantee = serializers.CharField()
    epsilon = serializers.FloatField(source="budget.highest_epsilon_cap", help_text="The highest cap ever set.")
    delta = serializers.FloatField(source="budget.delta")
    epsilon_spent = serializers.FloatField(source="budget.epsilon_spent")
    same_ledger = serializers.ListField(child=serializers.CharField(), help_text="The other data sets' titles.")
    unlisted_columns = serializers.ListField(child=serializers.CharField(), help_text="Lost in the noise at listing.")
    versions = AssessedVersionSerializer(source="uploads", many=True)
    schema = JsonObject(source="dataset.schema.to_dict")
    declared_domains = serializers.ListField(child=serializers.CharField(), allow_null=True)
    admission = AdmissionSerializer()
    public = serializers.BooleanField(source="dataset.public", help_text="Whether visitors see the listing.")
    charts = ExhibitSerializer(many=True, help_text="Whoever sees the listing has these, with no order.")
    sales = OrderSerializer(many=True, help_text="Every order that began to run.")
    subscriptions = SubscriptionSerializer(many=True)
    erasure_date = ErasureDateSerializer(allow_null=True)
    erasures = ErasureSerializer(many=True)
    not_covered = serializers.ListField(child=serializers.CharField())
