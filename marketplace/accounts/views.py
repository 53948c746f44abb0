"""django-allauth's pages, where Stoa changes them."""

from typing import Any

from allauth.account import views
from allauth.account.stages import EmailVerificationStage, LoginStageController
from django.conf import settings
from django.http import HttpRequest, HttpResponse

from marketplace.accounts.forms import HolderForm


class SignIn(views.LoginView):
    template_name = "portal/sign_in.html"

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(**given) | {"is_sign_up_open": settings.STOA_OPEN_SIGN_UP}


class ConfirmAddress(views.ConfirmEmailView):
    """The link alone is not enough: whoever got it by a typing error could confirm it, and then reset the password."""

    def post(self, request: HttpRequest, **arguments: Any) -> HttpResponse:
        self.object = self.get_object()
        if (form := self._proof(request.POST)) and not form.is_valid():
            return self.render_to_response(self.get_context_data() | {"form": form})
        return super().post(request, **arguments)

    def get_context_data(self, **given: Any) -> dict[str, Any]:
        return super().get_context_data(**given) | {"form": self.object and self._proof()}

    def _proof(self, data: object = None) -> HolderForm | None:
        """None in a browser that has already given this account's password."""
        holder = self.object.email_address.user
        signing_up = LoginStageController.enter(self.request, EmailVerificationStage.key)
        if holder in (self.request.user, signing_up and signing_up.login.user):
            return None
        return HolderForm(self.request, holder, data)
