"""Making a budget last. The provider sees each version's ε first, and confirms that very figure."""

from uuid import UUID

from django.shortcuts import render

from marketplace.datasets import pacing
from marketplace.datasets.presets import room
from marketplace.portal.forms.care import PaceForm
from marketplace.portal.pages import Request, Response, done, errors_on, own_dataset, page, post_only


@page
def pace(request: Request, pk: UUID) -> Response:
    dataset = own_dataset(request, pk)
    form = PaceForm(request.POST or request.GET or None, initial={"versions": dataset.pace and dataset.pace.versions})
    context = {"dataset": dataset, "form": form}
    if form.is_valid():
        versions, epsilon = form.cleaned_data["versions"], form.cleaned_data["epsilon"] or None
        with errors_on(form):
            if request.method == "POST":
                pacing.set_pace(request.user, dataset, versions, epsilon)
                return done(request, "The budget is paced.", "portal:manage", pk)
            plan, terms = pacing.preview(request.user, dataset, versions, epsilon), dataset.ledger.terms
            fitting = room(terms, terms.cost(plan.epsilon).units)
            context |= {
                "plan": plan,
                "smaller": [each for each in fitting if each.orders > 1 and each.epsilon < plan.order_epsilon],
            }
    return render(request, "portal/pace.html", context)


@post_only
def clear(request: Request, pk: UUID) -> Response:
    pacing.clear(request.user, own_dataset(request, pk))
    return done(request, "The budget is no longer paced. Any order can use what is left.", "portal:manage", pk)
