"""An admin's forms for stops, ceilings and credits."""

from django import forms
from django.http import QueryDict

from marketplace.billing.models import MAX_MEMO
from marketplace.billing.payouts import MAX_REFERENCE
from marketplace.operations.stops import MAX_REASON
from marketplace.portal.forms.plain import number

_LONGEST_SEARCH = 200


class ReasonForm(forms.Form):
    reason = forms.CharField(
        max_length=MAX_REASON, widget=forms.Textarea({"rows": 3}), help_text="It stays in the audit log for good."
    )


class PayoutForm(forms.Form):
    amount = number("Credits")
    reference = forms.CharField(
        max_length=MAX_REFERENCE, help_text="Such as the bank transfer's number. Each can be recorded only once."
    )


def search_text(query: QueryDict) -> str:
    return query.get("q", "").replace("\0", "").strip()[:_LONGEST_SEARCH]


class CeilingsForm(forms.Form):
    epsilon = number("Highest cap (ε)")
    delta = number("Highest δ")


class TopUpForm(forms.Form):
    amount = number("Credits")
    memo = forms.CharField(max_length=MAX_MEMO, required=False, help_text="Optional, such as an invoice number.")
    repeats = forms.UUIDField(required=False, widget=forms.HiddenInput)


class ReversalForm(forms.Form):
    reason = forms.CharField(max_length=MAX_MEMO, help_text="The organisation's members read it on their statement.")
