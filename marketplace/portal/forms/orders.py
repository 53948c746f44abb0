"""Order forms, made from a product's typed options."""

import hashlib
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

from django import forms

from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import joinable_with
from marketplace.orders.quotes import Quote
from marketplace.portal.forms.attached import attached_fields
from marketplace.portal.forms.conditions import ConditionField
from marketplace.portal.forms.entries import EntriesField
from marketplace.portal.forms.number_fields import FloatField, IntegerField, NumberText
from marketplace.portal.forms.plain import number
from marketplace.portal.forms.purposes import purpose_field
from marketplace.portal.pages import errors_on
from mechanisms.errors import InputError
from mechanisms.releases.contract import Hint, Options
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period, likely_times

_PLAIN_FIELDS: dict[str, type[forms.Field]] = {"integer": IntegerField, "number": FloatField}
_WRITTEN_FIELDS: dict[str, type[forms.Field]] = {"array": forms.CharField, "object": forms.JSONField}
_MOST_ENTRIES = 50  # of a list that states no limit


class OptionsForm(forms.Form):
    keeps_files = True

    def __init__(self, options: type[Options], schema: Schema, **bound: Any) -> None:
        super().__init__(**bound)
        described = options.model_json_schema()
        hints = defaultdict(Hint, options.hints(schema), period=_period_hint(schema))
        self._names = [name for name in sorted(described["properties"], key="period".__eq__) if not hints[name].hidden]
        for name in self._names:
            option = _plain(described["properties"][name], described)
            hint, required = hints[name], name in described.get("required", ())
            help_text = f"{hint.description or option.get('description', '')} {hint.note}".strip()
            shared = {"label": option.get("title", name), "help_text": help_text, "required": required}
            if hint.file:
                self.fields |= attached_fields(name, hint.file, self.data.get(name, ""), shared)
            else:
                self.fields[name] = self._field(name, option, hint, schema, shared)

    def _field(
        self, name: str, option: dict[str, Any], hint: Hint, schema: Schema, shared: dict[str, Any]
    ) -> forms.Field:
        if hint.is_condition:
            return ConditionField(name, schema, self.data, **shared)
        if hint.entries:
            start = forms.SelectMultiple().value_from_datadict(self.data, self.files, name) or option.get("default")
            most = option.get("maxItems", _MOST_ENTRIES)
            return EntriesField(name, hint.entries, most, self.data, start or (), **shared)
        return _single_field(option, hint, shared)

    @property
    def options(self) -> dict[str, Any]:
        """An option left blank takes the product's default."""
        given = {name: self.cleaned_data[name] for name in self._names}
        return {name: value for name, value in given.items() if value not in forms.Field.empty_values}

    @contextmanager
    def showing_refusals(self) -> Iterator[None]:
        """One that starts with an option's name goes beside that option."""
        with errors_on(self):
            try:
                yield
            except InputError as error:
                first_word = re.split("[: ]", str(error))[0]
                if error.field == "options" and first_word in self._names:
                    raise InputError(str(error), first_word) from None
                raise


class _PrecisionField(NumberText):
    def to_python(self, value: Any) -> Any:
        """A quote writes it as ±5%."""
        return super().to_python(value and str(value).strip().removeprefix("±"))


def _precision_field(unit: str = "") -> _PrecisionField:
    return _PrecisionField(
        label="Or the precision that you need",
        help_text=f"The greatest expected error that will do, {f'in {unit}' if unit else 'such as 5% or 0.05'}. "
        "Each quote states its own. You are quoted the least ε that reaches it.",
        required=False,
        one_percent=None if unit else Decimal("0.01"),
    )


class OrderForm(OptionsForm):
    epsilon = number(
        "Privacy budget (ε)",
        "How much of the data set's privacy you use. More gives a sharper result, and costs more.",
        required=False,
    )
    precision = _precision_field()

    def __init__(self, options: type[Options], schema: Schema, **bound: Any) -> None:
        super().__init__(options, schema, **bound)
        self.fields["precision"] = _precision_field(options.error_unit)
        for name in ("epsilon", "precision"):  # the question comes first, since the offers follow from it
            self.fields[name] = self.fields.pop(name)

    def clean(self) -> None:
        if self.cleaned_data.get("epsilon") == self.cleaned_data.get("precision") == "":
            self.add_error("epsilon", "Give ε, or the precision that you need.")


class SingleOrderForm(OrderForm):
    def __init__(self, options: type[Options], schema: Schema, **bound: Any) -> None:
        super().__init__(options, schema, **bound)
        self.fields["fresh"] = forms.BooleanField(
            label="Draw fresh noise",
            required=False,
            help_text="By default an order shares the noisy answers that earlier ones paid for. Fresh noise is "
            "independent of those, and takes the whole ε from the budget.",
        )


class JointOrderForm(OrderForm):
    others: "forms.ModelMultipleChoiceField[Dataset]" = forms.ModelMultipleChoiceField(
        None,
        widget=forms.CheckboxSelectMultiple,
        label="Join it with",
        help_text="Each data set is charged the whole ε, and its provider is paid their own price.",
        error_messages={"required": "Choose at least one more data set."},
    )

    def __init__(self, options: type[Options], dataset: Dataset, **bound: Any) -> None:
        super().__init__(options, dataset.require_schema(), **bound)
        others: Any = self.fields["others"]
        others.queryset, others.label_from_instance = joinable_with(dataset), _with_its_place
        self.order_fields(["others"])


def _with_its_place(dataset: Dataset) -> str:
    return f"{dataset.title} ({dataset.provider})"


class AcceptForm(forms.Form):
    key = forms.UUIDField(widget=forms.HiddenInput, initial=uuid.uuid4)
    terms = forms.CharField(widget=forms.HiddenInput)
    accept = forms.BooleanField(label="I accept the licence for my organisation")

    def __init__(self, quote: Quote, data: Any = None) -> None:
        terms = hashlib.sha256(f"{quote.price} {quote.licence}".encode()).hexdigest()
        changed = data is not None and data.get("terms") != terms
        if changed:
            data = {"key": data.get("key"), "terms": terms, "purpose": data.get("purpose")}
        super().__init__(data, initial={"terms": terms})
        if quote.repeats:
            self.fields["again"] = forms.BooleanField(
                label="I want a second one, beside the earlier order",
                error_messages={"required": "Your organisation has already ordered this. Tick this to order it again."},
            )
        elif quote.draw and quote.draw.is_owned:
            self.fields["again"] = forms.BooleanField(
                label="I want to pay for another release, although I can draw this for free",
                error_messages={"required": "You can draw this from your own release for free. Tick this to pay."},
            )
        self.fields["purpose"] = purpose_field(quote.needs_purpose, quote.purpose)
        self.order_fields(["purpose", "again"])
        if changed:
            self.add_error(None, "The price or the licence has just changed. Read them again before you order.")


def _period_hint(schema: Schema) -> Hint:
    if not (times := likely_times(schema)):
        return Hint(hidden=True)
    whole = Period.whole(schema, times[0].name)
    month = str(whole.last)[:7]
    words = (
        f"A year, a month or a day, such as {month}, or a first and a last with a slash between. "
        f"By default it is all the data, which is {whole.first}/{whole.last}."
    )
    if len(times) > 1:
        words += f" Start with the column that you mean, as in {whole.column}={month}."
    return Hint(description=words)


def _plain(option: dict[str, Any], described: dict[str, Any]) -> dict[str, Any]:
    """An option's JSON schema, without "or null" and references."""
    inner = next((choice for choice in option.get("anyOf", ()) if choice.get("type") != "null"), option)
    return described.get("$defs", {}).get(inner.get("$ref", "").rpartition("/")[2], {}) | inner | option


def _single_field(option: dict[str, Any], hint: Hint, shared: dict[str, Any]) -> forms.Field:
    values = hint.choices or option.get("enum")
    if option.get("type") == "array" and values:
        boxes = {value: value for value in values}
        return forms.MultipleChoiceField(choices=boxes, widget=forms.CheckboxSelectMultiple, **shared)
    if written := _WRITTEN_FIELDS.get(option.get("type", "")):
        return written(widget=forms.Textarea({"rows": 2, "placeholder": hint.placeholder}), **shared)
    default = option.get("default")
    if values:
        by_text = {str(value): value for value in values}
        blank = "Choose…" if shared["required"] else "Default" if default is None else f"Default ({default})"
        choices = [("", blank), *((text, text) for text in by_text)]
        return forms.TypedChoiceField(choices=choices, coerce=by_text.__getitem__, **shared)
    limits: dict[str, Any] = {"min_value": option.get("minimum"), "max_value": option.get("maximum")}
    kind = _PLAIN_FIELDS.get(option.get("type", ""))
    field = kind(**limits, **shared) if kind else forms.CharField(**shared)
    field.widget.attrs["placeholder"] = hint.placeholder if default is None else default
    return field
