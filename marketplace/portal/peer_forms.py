from typing import Any

from django import forms

from marketplace.federation.models import Peer
from marketplace.portal.forms import number
from marketplace.portal.templatetags.portal import exact


class PeerForm(forms.Form):
    name = forms.CharField(max_length=100, help_text="What this node's catalogue calls it.")
    address = forms.CharField(max_length=300, help_text="Such as https://stoa.example.org.")
    share = number(
        "Share of a budget", "The part of any budget here that all its buyers together may use: 0.5 is half."
    )


class NewPeerForm(PeerForm):
    field_order = ["name", "address", "public_key"]

    public_key = forms.CharField(help_text="From that node's Peers page.")

    def __init__(self, **bound: Any) -> None:
        super().__init__(initial={"share": exact(Peer().share)}, **bound)
