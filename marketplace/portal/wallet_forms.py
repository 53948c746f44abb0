from django import forms

from marketplace.portal.forms import number


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, label="Name of the new token", help_text="Such as where it will be used.")


class TopUpForm(forms.Form):
    amount = number("Credits")
    memo = forms.CharField(max_length=300, required=False, help_text="Optional, such as an invoice number.")
