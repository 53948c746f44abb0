from django import forms

from marketplace.billing.models import MAX_MEMO
from marketplace.portal.forms.plain import number


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="Name of the new token", help_text="Such as where it will be used.")


class TopUpForm(forms.Form):
    amount = number("Credits")
    memo = forms.CharField(max_length=MAX_MEMO, required=False, help_text="Optional, such as an invoice number.")
    repeats = forms.UUIDField(required=False, widget=forms.HiddenInput)


class ReversalForm(forms.Form):
    reason = forms.CharField(max_length=MAX_MEMO, help_text="The organisation's members read it on their statement.")
