from rest_framework import serializers

from marketplace.api.fields import Credits, Input, Number
from marketplace.federation.peers.models import Peer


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
