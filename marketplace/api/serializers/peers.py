from rest_framework import serializers

from marketplace.api.fields import Credits, Input, Number
from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.models import Line, Settlement


class NodeSerializer(serializers.Serializer):
    public_key = serializers.CharField(help_text="What another node's admin enters to peer with this one.")


class PeerChangeSerializer(Input):
    name = serializers.CharField(required=False, help_text="What this node's catalogue calls it.")
    address = serializers.CharField(required=False, help_text="Such as https://stoa.example.org.")
    share = Number(required=False, help_text="The share of any budget that all its buyers may use; 0.5 at first.")
    credit_limit = Credits(required=False, help_text="The most that it may owe, with open orders; 5,000 at first.")


class NewPeerSerializer(PeerChangeSerializer):
    name = serializers.CharField(help_text="What this node's catalogue calls it.")
    address = serializers.CharField(help_text="Such as https://stoa.example.org.")
    public_key = serializers.CharField(help_text="From `node/` at that node.")


class PeerSerializer(serializers.ModelSerializer):
    health = serializers.ChoiceField(Peer.Health.choices)
    share = serializers.FloatField()
    credit_limit = Credits()
    listings = serializers.IntegerField(help_text="How many of its data sets are in this catalogue.")

    class Meta:
        model = Peer
        fields = [
            *("id", "name", "address", "public_key", "share", "credit_limit", "health", "error", "listings"),
            *("harvested_at", "created_at", "revoked_at"),
        ]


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
