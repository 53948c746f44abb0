from rest_framework import serializers

from marketplace.accounts.models import Event
from marketplace.api.fields import Credits, Input


class StopReasonSerializer(Input):
    reason = serializers.CharField(help_text="It stays in the audit log.")


class PayoutSerializer(Input):
    amount = Credits()
    reference = serializers.CharField(help_text="Names the payment. Each is recorded once for a provider.")


class PayoutBalanceSerializer(serializers.Serializer):
    earned = Credits()
    paid_out = Credits()
    unpaid = Credits()


class EventSerializer(serializers.ModelSerializer):
    by = serializers.CharField(source="by.username", allow_null=True)

    class Meta:
        model = Event
        fields = ["id", "by", "action", "subject_kind", "subject_id", "subject_name", "reason", "created_at"]
