"""django-allauth's pages, under the names that it expects."""

from allauth.account import urls
from allauth.account.views import SignupView
from django.urls import include, path, re_path

from marketplace.accounts import views

_ours = [
    path("sign-in/", views.SignIn.as_view(), name="account_login"),
    path("sign-up/", SignupView.as_view(template_name="portal/sign_up.html"), name="account_signup"),
    re_path(r"^account/confirm-email/(?P<key>[-:\w]+)/$", views.ConfirmAddress.as_view(), name="account_confirm_email"),
]
_others = [page for page in urls.urlpatterns if page.name not in {each.name for each in _ours}]

urlpatterns = [
    *_ours,
    path("account/", include(_others)),
    path("account/two-factor/", include("allauth.mfa.urls")),
]
