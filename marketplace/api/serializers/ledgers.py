from rest_framework import serializers

from marketplace.api.fields import Epsilon, Input, Number
from marketplace.ledger.models import CapRequest, Entry


class NewPaceSerializer(Input):
    versions = serializers.IntegerField(help_text="How many the budget must last, with the newest counted as one.")
    epsilon = Epsilon(required=False, help_text="For each version. By default, they share all that is left.")


class PaceSerializer(serializers.Serializer):
    versions = serializers.IntegerField(help_text="The newest, and those still to come.")
    later_versions = serializers.IntegerField()
    epsilon = serializers.FloatField(help_text="What all orders of one version can have together.")
    order_epsilon = serializers.FloatField(
        help_text="Each version has room for an order of this: `epsilon`, or `max_order_epsilon` if that is less."
    )


class BudgetSerializer(serializers.Serializer):
    currency = serializers.CharField(help_text="`epsilon` at δ=0, and otherwise `rho`.")
    delta = serializers.FloatField()
    epsilon_cap = serializers.FloatField()
    highest_epsilon_cap = serializers.FloatField(help_text="The guarantee.")
    epsilon_spent = serializers.FloatField(help_text="All charges, composed.")
    epsilon_remaining = serializers.FloatField(
        help_text="The cap less `epsilon_spent`. Where δ is above 0, more than this can be ordered: go by `share_left`."
    )
    share_used = serializers.FloatField()
    share_held = serializers.FloatField(help_text="By orders that have not run yet.")
    share_reserved = serializers.FloatField(help_text="Held back by the provider for later versions.")
    share_paced = serializers.FloatField(help_text="The part of `share_reserved` that pacing holds back.")
    share_left = serializers.FloatField(help_text="Neither used, held nor held back.")
    orders_left = serializers.IntegerField(help_text="How many orders of `order_epsilon` fit, of all buyers together.")
    order_epsilon = serializers.FloatField(help_text="1, or the largest order of a new buyer if that is less.")
    largest_order_epsilon = serializers.FloatField(help_text="The largest order that the caller can place now.")
    limit = serializers.CharField(
        help_text="The limit that sets `largest_order_epsilon`, named as in a 409. Where no order is taken at all, "
        "it is `paused`, `withdrawn`, `frozen`, `provider_suspended` or `buyer_suspended`."
    )


class DatasetBudgetSerializer(BudgetSerializer):
    dataset = serializers.UUIDField()
    title = serializers.CharField()
    frozen = serializers.BooleanField(help_text="By an admin. It takes no orders until it is unfrozen.")
    pace = PaceSerializer(allow_null=True, help_text="Null unless the budget is paced.")
    ledger = serializers.UUIDField(required=False, help_text="For the provider and admins only.")


class LedgerSerializer(BudgetSerializer):
    id = serializers.UUIDField(source="ledger")


class EntrySerializer(serializers.ModelSerializer):
    epsilon = serializers.FloatField(help_text="What the entry comes to on its own.")
    buyer = serializers.CharField(source="buyer.name", allow_null=True)
    by = serializers.CharField(source="by.username", allow_null=True)
    consented_by = serializers.CharField(source="consented_by.username", allow_null=True)
    order = serializers.UUIDField(source="order_pk", allow_null=True, help_text="Null for a cap or a listing.")

    class Meta:
        model = Entry
        fields = [
            *("id", "kind", "epsilon", "units", "purpose", "order"),
            *("buyer", "by", "consented_by", "settles", "created_at"),
        ]


class NewCapSerializer(Input):
    epsilon_cap = Epsilon()
    reason = serializers.CharField(required=False, allow_blank=True, help_text="For the admin who decides on a raise.")


class ReserveSerializer(Input):
    share = Number(help_text="Of the whole budget, from 0 to 1.")


class CapRequestSerializer(serializers.ModelSerializer):
    epsilon_cap = serializers.FloatField()
    current_epsilon_cap = serializers.FloatField(source="ledger.epsilon_cap")
    provider = serializers.CharField(source="ledger.owner.name")
    decided_by = serializers.CharField(source="decided_by.username", allow_null=True)

    class Meta:
        model = CapRequest
        fields = [
            *("id", "status", "ledger", "provider", "epsilon_cap", "current_epsilon_cap"),
            *("reason", "decided_by", "created_at"),
        ]
