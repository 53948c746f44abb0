from rest_framework import serializers

from marketplace.api.fields import Credits, Input
from marketplace.federation.remote.models import Line, Settlement


class TotalSerializer(serializers.Serializer):
    lines = serializers.IntegerField()
    amount = Credits()


class TotalsSerializer(serializers.Serializer):
    owes = TotalSerializer()
    is_owed = TotalSerializer()


class CreditSerializer(serializers.Serializer):
    limit = Credits()
    open_orders = Credits(help_text="The price of the peer's orders that it has not closed.")
    unpaid = Credits(help_text="Orders whose files or answers left, and which the peer then closed as failed.")
    left = Credits(help_text="The limit, less those two and what the peer owes.")


class StatementSerializer(serializers.Serializer):
    peer = serializers.UUIDField(source="peer.pk")
    summary = serializers.CharField(help_text="Who owes whom, and how much.")
    debtor = serializers.ChoiceField(Line.Debtor.choices, allow_null=True, help_text="Null if neither owes.")
    balance = Credits(help_text="What the peer owes this node, less what this node owes it, after settlements.")
    settled = Credits(help_text="What the peer has paid this node, less what this node has paid it.")
    credit = CreditSerializer(help_text="What the peer may still order here.")
    ours = TotalsSerializer()
    theirs = TotalsSerializer(allow_null=True, help_text="The peer's copy, from its own side.")
    matches = serializers.BooleanField(allow_null=True, help_text="Line for line. Null if the peer did not answer.")
    error = serializers.CharField(allow_blank=True)


class LineSerializer(serializers.ModelSerializer):
    amount = Credits()

    class Meta:
        model = Line
        fields = ["reference", "debtor", "amount", "order", "created_at"]


class NewSettlementSerializer(Input):
    payer = serializers.ChoiceField(Line.Debtor.choices)
    amount = Credits()
    reference = serializers.CharField(help_text="Names the payment, such as a bank's reference. It is accepted once.")


class SettlementSerializer(serializers.ModelSerializer):
    amount = Credits()
    by = serializers.CharField(source="by.username")

    class Meta:
        model = Settlement
        fields = ["id", "payer", "amount", "reference", "by", "created_at"]
