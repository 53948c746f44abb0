"""django-allauth's forms, in the portal's words."""

from typing import Any

from allauth.account.forms import LoginForm, SignupForm
from django import forms
from django.db import transaction
from django.http import HttpRequest

from marketplace.accounts import sign_ups
from marketplace.accounts.models import User

PASSWORD_RULES = "At least 8 characters, not all digits, not common, and not like your username."


def _relabel(form: forms.Form, **labels: tuple[str, str]) -> None:
    for name, (label, help_text) in labels.items():
        form.fields[name].label, form.fields[name].help_text = label, help_text
        form.fields[name].widget.attrs.pop("placeholder", None)


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _relabel(self, login=("Username", ""), password=("Password", ""))


class SignUpForm(SignupForm):
    field_order = ["organisation", "roles", "username", "email", "password1"]

    organisation = forms.CharField(
        max_length=200, help_text="If it is already here, ask one of its members to invite you instead."
    )
    roles = forms.MultipleChoiceField(
        label="What will it do here?",
        choices=[("buyer", "Buy releases"), ("provider", "Provide data sets")],
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Choose one or both."},
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _relabel(
            self,
            username=("Username", ""),
            email=("E-mail address", "Use your work address: the admin judges the sign-up by it."),
            password1=("Password", PASSWORD_RULES),
        )

    @transaction.atomic  # a user with no organisation would wait for no approval
    def save(self, request: HttpRequest) -> User:
        user, roles = super().save(request), self.cleaned_data["roles"]
        sign_ups.found(user, self.cleaned_data["organisation"], provider="provider" in roles, buyer="buyer" in roles)
        return user
