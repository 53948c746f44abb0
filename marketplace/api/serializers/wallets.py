from rest_framework import serializers

from marketplace.api.fields import Credits, Input
from marketplace.billing.models import Transfer


class WalletSerializer(serializers.Serializer):
    available = Credits()
    held = Credits(help_text="By open orders.")
    earned = Credits(help_text="From sales.")


class TopUpSerializer(Input):
    amount = Credits()
    memo = serializers.CharField(required=False, allow_blank=True)


class ReversalSerializer(Input):
    reason = serializers.CharField(help_text="The organisation reads it as the memo of the new entry.")


class TransferSerializer(serializers.ModelSerializer):
    amount = Credits()
    payer = serializers.CharField(source="source.name")
    payee = serializers.CharField(source="target.name")

    class Meta:
        model = Transfer
        fields = ["id", "kind", "amount", "payer", "source_account", "payee", "target_account", "memo", "created_at"]


class PastTopUpSerializer(TransferSerializer):
    reversal = serializers.UUIDField(source="settlement.pk", allow_null=True, help_text="The entry that took it back.")

    class Meta(TransferSerializer.Meta):
        fields = ["id", "amount", "memo", "reversal", "created_at"]


class ReceiptSerializer(TransferSerializer):
    order = serializers.UUIDField(source="settles.order.pk")

    class Meta(TransferSerializer.Meta):
        fields = ["id", "order", "amount", "payer", "payee", "memo", "created_at"]
