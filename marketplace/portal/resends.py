"""A form that is sent again, by a reload or a second click, leads to where the first led and does nothing more."""

from collections.abc import Callable

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponseBase, HttpResponseRedirect

from marketplace.accounts import submissions
from marketplace.core.errors import Refusal
from mechanisms.errors import InputError


def once(request: HttpRequest, view: Callable[[], HttpResponseBase]) -> HttpResponseBase:
    """Django masks the CSRF token afresh for each page, so it tells one showing of a form from the next.

    A form was carried out if its answer says where the result is: by a redirect, or else in Content-Location.
    """
    if "csrfmiddlewaretoken" not in request.POST:
        return view()
    files = submissions.contents(request.FILES)
    key = submissions.digest(request.user.pk, request.get_full_path(), dict(request.POST.lists()), files)
    if result := submissions.claim(key, key):
        messages.warning(request, "That form was already sent, so nothing was done a second time.")
        return HttpResponseRedirect(result)
    try:
        response = view()
    except (Refusal, InputError, Http404):  # any other error may have come after the deed, so the claim stays
        submissions.release(key)
        raise
    if result := response.get("Location") or response.get("Content-Location"):
        submissions.finish(key, result)
    else:
        submissions.release(key)
    return response
