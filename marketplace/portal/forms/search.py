"""The catalogue's search and filters."""

from typing import Any

from django import forms

from marketplace.billing.money import MAX_CREDITS
from marketplace.datasets.search import LOCAL, MAX_TEXT
from marketplace.federation.peers.models import Peer
from marketplace.portal.forms.number_fields import DecimalField
from mechanisms.products.registry import PRODUCTS

_ANY = ("", "Any")


class PublicSearchForm(forms.Form):
    q = forms.CharField(
        label="Search",
        required=False,
        max_length=MAX_TEXT,
        widget=forms.SearchInput({"placeholder": "A topic, provider, column or category"}),
    )
    tag = forms.CharField(required=False, max_length=MAX_TEXT)


class SearchForm(PublicSearchForm):
    kind = forms.ChoiceField(required=False, choices=[_ANY, ("table", "Table"), ("mobility", "Mobility")])
    product = forms.ChoiceField(
        required=False, choices=[_ANY, *((product.name, product.title) for product in PRODUCTS.values())]
    )
    node = forms.ChoiceField(required=False)
    max_price = DecimalField(
        label="Top price at ε = 1", required=False, min_value=0, max_value=MAX_CREDITS, decimal_places=2
    )
    has_budget = forms.BooleanField(label="Has budget left", required=False)

    def __init__(self, data: Any) -> None:
        super().__init__(data)
        peers = Peer.objects.filter(revoked_at=None).values_list("name", "name")
        node: Any = self.fields["node"]
        node.choices = [_ANY, (LOCAL, "This one"), *peers]
