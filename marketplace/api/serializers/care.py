from rest_framework import serializers

from marketplace.api.fields import Credits, Input
from marketplace.datasets.models import Erasure


class NewErasureSerializer(Input):
    people = serializers.ListField(
        child=serializers.CharField(), required=False, help_text="Ids, as they stand in the person column."
    )
    file = serializers.FileField(
        required=False, help_text="In place of `people`: one id a line, or a table with the person column."
    )


class ErasureSerializer(serializers.ModelSerializer):
    class Meta:
        model = Erasure
        fields = ["id", "status", "everything", "people_listed", "people_found", "created_at"]


class ReadmissionSerializer(serializers.Serializer):
    people_readmitted = serializers.IntegerField(help_text="Those of the listed people who were being kept out.")


class EarningsSerializer(serializers.Serializer):
    earned = Credits()
    orders_delivered = serializers.IntegerField()
    orders_waiting = serializers.IntegerField(help_text="For the provider's approval.")
