"""The site's first address: the shop window for a visitor, and what needs them for a user."""

from allauth.account import app_settings as account_settings
from allauth.account.forms import LoginForm
from allauth.utils import get_form_class
from django.conf import settings
from django.http import HttpRequest
from django.shortcuts import render
from django.views.decorators.cache import never_cache

from marketplace.accounts.views import SignIn
from marketplace.datasets import queries
from marketplace.datasets.models import Dataset
from marketplace.datasets.search import Search
from marketplace.operations.attention import attention_of
from marketplace.portal.forms.search import PublicSearchForm, SearchForm
from marketplace.portal.pages import Request, Response, page, paged
from marketplace.portal.views.catalogue import catalogue

_NEWEST = 6


@never_cache
def home(request: HttpRequest) -> Response:
    if not request.user.is_authenticated:
        return SignIn.as_view()(request) if request.method == "POST" else _window(request)
    # Bookmarks of searches and of later pages have this address.
    is_a_search = not request.GET.keys().isdisjoint([*SearchForm.base_fields, "page"])
    return catalogue(request) if is_a_search else _landing(request)


def _window(request: HttpRequest) -> Response:
    form = PublicSearchForm(request.GET)
    found = (
        Search(**form.cleaned_data).narrow(queries.public_catalogue()) if form.is_valid() else Dataset.objects.none()
    )
    context = {"form": form, "rows": paged(request, found), "is_sign_up_open": settings.STOA_OPEN_SIGN_UP}
    sign_in = get_form_class(account_settings.FORMS, "login", LoginForm)(request=request)
    return render(request, "portal/front.html", context | {"sign_in": sign_in})


@page
def _landing(request: Request) -> Response:
    context = {"needs": attention_of(request.user), "newest": queries.catalogue()[:_NEWEST]}
    return render(request, "portal/home.html", context)
