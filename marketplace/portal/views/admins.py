from uuid import UUID

from django.forms import Form
from django.shortcuts import get_object_or_404, render

from marketplace.accounts import admins
from marketplace.portal.pages import Request, Response, done, errors_on, form_page, page, posted


@page
def current(request: Request) -> Response:
    return render(request, "portal/admins.html", {"admins": admins.current(request.user)})


@page
def remove(request: Request, pk: UUID) -> Response:
    admin, form = get_object_or_404(admins.current(request.user), pk=pk), Form(**posted(request))
    if form.is_valid():
        with errors_on(form):
            admins.remove(request.user, admin)
            return done(request, f"{admin} can no longer sign in or use a token.", "portal:admins")
    whose = "Your own" if admin == request.user else "Their"
    return form_page(request, form, f"Remove {admin}", "Remove the admin", f"{whose} sign-in and tokens end for good.")
