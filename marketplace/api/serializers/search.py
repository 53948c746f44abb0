from rest_framework import serializers

from marketplace.api.fields import Credits
from marketplace.api.serializers.datasets import KINDS
from marketplace.datasets.search import LOCAL, MAX_TEXT
from mechanisms.products.registry import PRODUCTS


class SearchSerializer(serializers.Serializer):
    q = serializers.CharField(
        required=False,
        allow_blank=True,
        max_length=MAX_TEXT,
        help_text="Words and quoted phrases. Each must be in the listing's text, or name its kind or a product.",
    )
    kind = serializers.ChoiceField(KINDS, required=False)
    product = serializers.ChoiceField([*PRODUCTS], required=False, help_text="Keeps those that it can be made from.")
    node = serializers.CharField(required=False, help_text=f"A peer's name, or `{LOCAL}`.")
    max_price = Credits(required=False, help_text="The most that an order of ε = 1 may cost.")
    has_budget = serializers.BooleanField(required=False, help_text="True leaves out those with under 1% free.")
