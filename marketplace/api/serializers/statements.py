from rest_framework import serializers

from marketplace.api.fields import Credits
from marketplace.remote.models import Line


class TotalSerializer(serializers.Serializer):
    lines = serializers.IntegerField()
    amount = Credits()


class TotalsSerializer(serializers.Serializer):
    owes = TotalSerializer()
    is_owed = TotalSerializer()


class StatementSerializer(serializers.Serializer):
    peer = serializers.UUIDField(source="peer.pk")
    balance = Credits(help_text="What the peer owes this node, less what this node owes it.")
    ours = TotalsSerializer()
    theirs = TotalsSerializer(allow_null=True, help_text="The peer's copy, from its own side.")
    matches = serializers.BooleanField(allow_null=True, help_text="Line for line. Null if the peer did not answer.")
    error = serializers.CharField(allow_blank=True)


class LineSerializer(serializers.ModelSerializer):
    amount = Credits()

    class Meta:
        model = Line
        fields = ["reference", "debtor", "amount", "order", "created_at"]
