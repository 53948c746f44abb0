from rest_framework import serializers

from marketplace.api.fields import Input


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
