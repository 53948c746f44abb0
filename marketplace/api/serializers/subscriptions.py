from typing import Any

from drf_spectacular.utils import extend_schema_field
from rest_framework import serializers

from marketplace.api.fields import Credits, Epsilon, Input, JsonObject, ProductName, ProductOptions, Purpose
from marketplace.api.serializers.orders import OrderSerializer
from marketplace.subscriptions import queries
from marketplace.subscriptions.models import Subscription


class NewSubscriptionSerializer(Input):
    dataset = serializers.UUIDField()
    product = ProductName()
    epsilon = Epsilon(help_text="Of each order.")
    options = ProductOptions(required=False, allow_null=True)
    own_period = serializers.BooleanField(default=False, help_text="Each order is for its version's `period` alone.")
    include_current = serializers.BooleanField(
        default=True, help_text="Today's version is ordered too, unless your organisation already has it."
    )
    max_price = Credits(required=False, allow_null=True, help_text="For one order. Today's price by default.")
    licence = serializers.CharField(
        required=False, allow_null=True, trim_whitespace=False, help_text="It is refused if the data set has another."
    )
    purpose = Purpose()


class SubscriptionFilterSerializer(serializers.Serializer):
    status = serializers.ChoiceField(Subscription.Status.choices, required=False)
    dataset = serializers.UUIDField(required=False)


class EndingSerializer(Input):
    reason = serializers.CharField(required=False, allow_blank=True, help_text="The other side sees it.")


class ResumptionSerializer(Input):
    max_price = Credits(required=False, allow_null=True, help_text="A new top price.")
    epsilon = Epsilon(required=False, allow_null=True, help_text="A lower one for each order. It needs no approval.")
    licence = serializers.CharField(
        required=False, allow_null=True, trim_whitespace=False, help_text="The data set's new licence, to accept it."
    )
    purpose = Purpose("For one that has none.")
    skip = serializers.ListField(
        child=serializers.IntegerField(), required=False, help_text="Those of `waiting_versions` to do without."
    )


class PlacementSerializer(serializers.Serializer):
    version = serializers.IntegerField(source="version.number")
    order = OrderSerializer(allow_null=True, help_text="Null if the version was skipped.")
    note = serializers.CharField(help_text="Why it placed no order of its own.")


class SubscriptionSerializer(serializers.ModelSerializer):
    cause = serializers.ChoiceField(Subscription.Cause.choices, allow_blank=True, help_text="Of a pause.")
    buyer = serializers.CharField()
    options = JsonObject()
    epsilon = serializers.FloatField()
    price = Credits(help_text="Of one order, today.")
    max_price = serializers.SerializerMethodField(help_text="For its buyer alone.")
    waiting_versions = serializers.SerializerMethodField(help_text="Those that it has yet to order.")

    class Meta:
        model = Subscription
        fields = [
            *("id", "status", "cause", "message", "buyer", "dataset", "product", "options", "epsilon", "own_period"),
            *("price", "max_price", "licence", "purpose", "waiting_versions", "created_at"),
        ]

    @extend_schema_field(Credits(allow_null=True))
    def get_max_price(self, subscription: Subscription) -> Any:
        is_buyer = self.context["request"].user.buys_for(subscription.buyer_id)
        return Credits().to_representation(subscription.max_price) if is_buyer else None

    def get_waiting_versions(self, subscription: Subscription) -> list[int]:
        return queries.waiting(subscription)
