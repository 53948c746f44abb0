"""Forms for inviting a member, and for accepting."""

from typing import Any

from django import forms

from marketplace.accounts.forms import PASSWORD_RULES
from marketplace.accounts.models import User


class InvitationForm(forms.Form):
    email = forms.EmailField(label="E-mail address")
    provider = forms.BooleanField(label="Provider: uploads and sells", required=False)
    buyer = forms.BooleanField(label="Buyer: orders and downloads", required=False)

    def __init__(self, inviter: User, **bound: Any) -> None:
        held = {"provider": inviter.is_provider, "buyer": inviter.is_buyer}
        super().__init__(initial={} if all(held.values()) else held, **bound)
        self.fields = {name: field for name, field in self.fields.items() if held.get(name, True)}


class AcceptanceForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "username"}))
    password = forms.CharField(
        strip=False, help_text=PASSWORD_RULES, widget=forms.PasswordInput({"autocomplete": "new-password"})
    )


class OrganisationForm(forms.Form):
    name = forms.CharField(max_length=200)


class MemberForm(forms.Form):
    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    provider = forms.BooleanField(label="Provider: uploads and sells", required=False)
    buyer = forms.BooleanField(label="Buyer: orders and downloads", required=False)
