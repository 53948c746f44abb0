"""What other pages show of who may buy, and of erasure dates."""

from typing import Any

from django import template

from marketplace.care import admission, erasure_dates
from marketplace.datasets.models import Dataset

register = template.Library()


@register.inclusion_tag("portal/_sign_off.html", takes_context=True)
def sign_off(context: template.Context, dataset: Dataset) -> dict[str, Any]:
    user = context["user"]
    return {"dataset": dataset, "planned": erasure_dates.date_of(user, dataset)} | admission.admission_of(user, dataset)


@register.inclusion_tag("portal/_erasure_warnings.html", takes_context=True)
def erasure_warnings(context: template.Context) -> dict[str, Any]:
    return {"warnings": erasure_dates.warnings_for(context["user"])}
