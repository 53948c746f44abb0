from decimal import Decimal
from typing import Any

from django import forms

from marketplace.federation.peers.models import Peer
from marketplace.federation.remote.comparing import debtor_of
from marketplace.federation.remote.models import Line
from marketplace.portal.forms.plain import fraction, number
from marketplace.portal.templatetags.portal import exact


class PeerForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What this node's catalogue calls it.")
    address = forms.CharField(max_length=300, help_text="Such as https://stoa.example.org.")
    share = fraction(
        "Share of a budget", "The part of any budget here that all its buyers together may use: 0.5 is half."
    )
    credit_limit = number(
        "Credit limit",
        "The most that it may owe this node, with its open orders. Empty leaves it as it is.",
        required=False,
    )

    def clean_credit_limit(self) -> str | None:
        return self.cleaned_data["credit_limit"] or None


class NewPeerForm(PeerForm):
    field_order = ["name", "address", "public_key"]

    public_key = forms.CharField(help_text="From that node's Peers page.")

    def __init__(self, **bound: Any) -> None:
        super().__init__(initial={"share": exact(Peer().share), "credit_limit": Peer().credit_limit}, **bound)


class SettlementForm(forms.Form):
    payer = forms.ChoiceField()
    amount = number("Credits")
    reference = forms.CharField(max_length=100, help_text="Such as the bank's. Each is accepted once.")

    def __init__(self, peer: Peer, balance: Decimal, **bound: Any) -> None:
        super().__init__(initial={"payer": debtor_of(balance), "amount": abs(balance) or ""}, **bound)
        ways = {Line.Debtor.PEER: f"{peer} paid this node", Line.Debtor.THIS_NODE: f"This node paid {peer}"}
        self.fields["payer"] = forms.ChoiceField(label="Who paid", choices=list(ways.items()))
