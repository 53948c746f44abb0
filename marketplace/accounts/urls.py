"""django-allauth's pages, under the names that it expects."""

from allauth.account import urls, views
from django.urls import include, path

_moved = [
    path("sign-in/", views.LoginView.as_view(template_name="portal/sign_in.html"), name="account_login"),
    path("sign-up/", views.SignupView.as_view(template_name="portal/sign_up.html"), name="account_signup"),
]
_others = [page for page in urls.urlpatterns if page.name not in {each.name for each in _moved}]

urlpatterns = [
    *_moved,
    path("account/", include(_others)),
    path("account/two-factor/", include("allauth.mfa.urls")),
]
