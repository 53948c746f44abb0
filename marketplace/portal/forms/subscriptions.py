"""The terms of a subscription, when it is made and when it is resumed."""

import hashlib
import uuid
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from django import forms

from marketplace.billing.money import parse_credits
from marketplace.datasets.guards import requires_purpose
from marketplace.orders.quotes import Quote
from marketplace.portal.forms.plain import number
from marketplace.portal.forms.purposes import purpose_field
from marketplace.subscriptions.models import Subscription
from mechanisms.privacy.budget import parse_epsilon
from mechanisms.schema.period_spellings import read_days


class _TermsForm(forms.Form):
    max_price = number("Top price", "In credits, for one order. The provider does not see it.")
    shown = forms.CharField(widget=forms.HiddenInput)
    accept = forms.BooleanField(label="I accept the licence for my organisation")

    def __init__(self, licence: str, max_price: Decimal, data: Any, **initial: object) -> None:
        digest = hashlib.sha256(licence.encode()).hexdigest()
        if is_changed := data is not None and data.get("shown") != digest:
            data = data.copy()
            data["shown"], data["accept"] = digest, ""
        super().__init__(data, initial={"shown": digest, "max_price": f"{max_price:.2f}"} | initial)
        if is_changed:
            self.fields["accept"].error_messages["required"] = "The licence has just changed. Read it again."

    @property
    def top_price(self) -> Decimal:
        return parse_credits(self.cleaned_data["max_price"], "max_price")


class SubscribeForm(_TermsForm):
    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)
    own_period = forms.BooleanField(label="Order only each version's own period", required=False)
    include_current = forms.BooleanField(required=False, initial=True)
    field_order = ["own_period", "include_current"]

    def __init__(self, quote: Quote, data: Any = None) -> None:
        has_period = bool(quote.options.get("period"))
        super().__init__(quote.licence, quote.price, data, own_period=True)
        self.fields["purpose"] = purpose_field(quote.needs_purpose)
        self.order_fields([*self.field_order, "max_price", "purpose"])
        current = self.fields["include_current"]
        current.label = f"Start with version {quote.version.number}, which is on sale now"
        current.help_text = "It is not ordered again if your organisation already has it."
        if period := quote.version.period:
            otherwise = "the period that you chose" if has_period else "all the data so far"
            self.fields["own_period"].help_text = (
                f"These are the days that it adds, such as {read_days(period).in_words()} "
                f"for version {quote.version.number}. Otherwise each order covers {otherwise}."
            )
        else:
            del self.fields["own_period"]


class ResumeForm(_TermsForm):
    skip = forms.TypedMultipleChoiceField(
        label="Versions to skip",
        help_text="Each of the others is ordered, at today's price.",
        coerce=int,
        required=False,
        widget=forms.CheckboxSelectMultiple,
    )
    epsilon = number("Budget (ε) of each order", "It can be lowered, but not raised again.", required=False)
    field_order = ["epsilon", "max_price", "skip"]

    def __init__(self, subscription: Subscription, waiting: Sequence[int], data: Any = None) -> None:
        licence = subscription.dataset.licence
        super().__init__(
            licence,
            max(subscription.max_price, subscription.price),
            data,
            epsilon=f"{subscription.epsilon.normalize():f}",
        )
        if not subscription.purpose:
            self.fields["purpose"] = purpose_field(requires_purpose(subscription.dataset))
        skip: Any = self.fields["skip"]
        skip.choices = [(each, f"Version {each}") for each in waiting]
        if not waiting:
            del self.fields["skip"]
        if licence == subscription.licence:
            del self.fields["accept"]

    @property
    def new_epsilon(self) -> Decimal | None:
        return parse_epsilon(given) if (given := self.cleaned_data["epsilon"]) else None
