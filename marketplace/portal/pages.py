"""What every page shares: sign-in, carrying a form out once, and turning a service's refusal into words on the page."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from marketplace.accounts.models import User
from marketplace.core.errors import Forbidden, NotFound, Refusal
from marketplace.datasets.models import Dataset
from marketplace.datasets.queries import own_datasets
from marketplace.portal.resends import once
from marketplace.portal.wording import add_input_error
from mechanisms.errors import InputError

PAGE_SIZE = 30

Response = HttpResponseBase


class Request(HttpRequest):
    user: User


def page(view: Callable[..., Response], may_repeat: bool = False) -> Callable[..., Response]:
    @wraps(view)
    def guarded(request: Request, **arguments: Any) -> Response:
        if not request.user.is_approved:
            return render(request, "portal/unapproved.html", status=200 if request.path == "/" else 403)
        try:
            return view(request, **arguments) if may_repeat else once(request, lambda: view(request, **arguments))
        except Refusal as refusal:
            return render(request, "portal/refused.html", {"cause": refusal}, status=refusal.status)
        except InputError as error:
            return render(request, "portal/refused.html", {"cause": error}, status=400)

    return never_cache(login_required(guarded))


def post_only(view: Callable[..., Response]) -> Callable[..., Response]:
    """A `page` for what a button does, which has nothing of its own to show."""
    return require_POST(page(view))


@contextmanager
def errors_on(form: forms.BaseForm) -> Iterator[None]:
    """Put what the user can correct on the form, so that the page comes back as it was typed."""
    try:
        yield
    except (Forbidden, NotFound):
        raise
    except Refusal as refusal:
        form.add_error(None, str(refusal))
    except InputError as error:
        add_input_error(form, error)


def posted(request: Request) -> dict[str, Any]:
    """The arguments that bind a form, if one was sent."""
    return {"data": request.POST, "files": request.FILES} if request.method == "POST" else {}


def done(request: Request, message: str, to: str, *arguments: object) -> Response:
    messages.success(request, message)
    return redirect(to, *arguments)


def form_page(request: Request, form: forms.BaseForm, title: str, button: str, lead: str = "") -> Response:
    return render(request, "portal/form.html", {"form": form, "title": title, "button": button, "lead": lead})


def with_secret(request: Request, template: str, context: dict[str, Any], secret: str | None) -> Response:
    """A page that may show a new token's secret. A redirect would have to store it."""
    response = render(request, template, context | {"secret": secret})
    if secret:
        response["Content-Location"] = request.path
    return response


def paged(request: HttpRequest, rows: QuerySet[Any]) -> "Page[Any]":
    return Paginator(rows, PAGE_SIZE).get_page(request.GET.get("page"))


def own_dataset(request: Request, pk: UUID) -> Dataset:
    return get_object_or_404(own_datasets(request.user), pk=pk)
