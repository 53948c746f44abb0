"""Forms for organisations, their members and their tokens."""

from typing import Any

from django import forms

from marketplace.accounts.forms import PASSWORD_RULES
from marketplace.accounts.models import Membership, User


class RolesForm(forms.Form):
    provider = forms.BooleanField(label="Provider: uploads and sells", required=False)
    buyer = forms.BooleanField(label="Buyer: orders and downloads", required=False)


class ChangeOfRolesForm(RolesForm):
    def __init__(self, by: User, member: Membership, **bound: Any) -> None:
        super().__init__(initial=dict.fromkeys(member.roles, True), **bound)
        for role, field in self.fields.items():
            field.disabled = not (by.is_admin or role in by.membership.roles)


class InvitationForm(RolesForm):
    field_order = ["email"]

    email = forms.EmailField(label="E-mail address")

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


class MemberForm(RolesForm):
    field_order = ["username", "password"]

    username = forms.CharField(max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="Name of the new token", help_text="Such as where it will be used.")
