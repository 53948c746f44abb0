"""What other pages show of who may buy, and of erasure dates."""

from typing import Any

from django import template

from marketplace.care import admission, erasure_dates
from marketplace.datasets.guards import stop_on_buyer
from marketplace.datasets.models import Dataset

register = template.Library()


@register.inclusion_tag("portal/_sign_off.html", takes_context=True)
def sign_off(context: template.Context, dataset: Dataset) -> dict[str, Any]:
    user = context["user"]
    return {"dataset": dataset, "planned": erasure_dates.date_of(user, dataset)} | admission.admission_of(user, dataset)


@register.inclusion_tag("portal/_erasure_warnings.html", takes_context=True)
def erasure_warnings(context: template.Context) -> dict[str, Any]:
    return {"warnings": erasure_dates.warnings_for(context["user"])}


@register.inclusion_tag("portal/_shut_out.html", takes_context=True)
def shut_out(context: template.Context, dataset: Dataset) -> dict[str, Any]:
    user = context["user"]
    return {"refusal": user.is_authenticated and user.is_buyer and stop_on_buyer(user.organisation, dataset)}
