"""django-allauth's forms, in the portal's words."""

from typing import Any

from allauth.account.adapter import get_adapter
from allauth.account.forms import LoginForm, SignupForm
from allauth.core import ratelimit
from django import forms
from django.db import transaction
from django.http import HttpRequest, HttpResponse

from marketplace.accounts import addresses, sign_ups
from marketplace.accounts.models import User, fold

PASSWORD_RULES = "At least 8 characters, not all digits, not common, and not like your username."


def _relabel(form: forms.Form, **labels: tuple[str, str]) -> None:
    for name, (label, help_text) in labels.items():
        form.fields[name].label, form.fields[name].help_text = label, help_text
        form.fields[name].widget.attrs.pop("placeholder", None)


def _knows_password(request: HttpRequest, user: User, password: str) -> bool:
    """A wrong one counts against the limits on signing in."""
    return get_adapter().authenticate(request, username=user.username, password=password) == user


class SignInForm(LoginForm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        _relabel(self, login=("Username", ""), password=("Password", ""))

    def clean_login(self) -> str:
        """One spelling for each name, so that all of them share its count of wrong passwords."""
        typed = super().clean_login()
        return user.username if (user := User.named(typed)) else fold(typed)


class HolderForm(forms.Form):
    password = forms.CharField(strip=False, widget=forms.PasswordInput({"autocomplete": "current-password"}))

    def __init__(self, request: HttpRequest, holder: User, data: Any) -> None:
        super().__init__(data)
        self.request, self.holder = request, holder

    def clean_password(self) -> None:
        if not _knows_password(self.request, self.holder, self.cleaned_data["password"]):
            raise forms.ValidationError("This is not the account's password.")


class SignUpForm(SignupForm):
    field_order = ["organisation", "roles", "username", "email", "password1"]
    replaced: User | None = None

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

    def clean_username(self) -> str:
        """A sign-up that was never verified gives way to its own correction, and in time to anyone."""
        adapter = get_adapter()
        username = adapter.clean_username(self.cleaned_data["username"], shallow=True)
        if holder := User.named(username):
            password = self.data.get("password1", "")
            if not sign_ups.is_unverified(holder) or not (
                sign_ups.has_lapsed(holder) or _knows_password(adapter.request, holder, password)
            ):
                raise adapter.validation_error("username_taken")
            self.replaced = holder
        return username

    def validate_unique_email(self, value: str) -> str:
        self.account_already_exists = addresses.is_verified(value)
        return value

    def try_save(self, request: HttpRequest) -> tuple[User | None, HttpResponse | None]:
        """A link that was just sent to this address is an earlier sign-up's, so this one needs its own."""
        ratelimit.clear(request, action="confirm_email", key=self.cleaned_data["email"].lower())
        return super().try_save(request)

    @transaction.atomic  # a user with no organisation would wait for no approval
    def save(self, request: HttpRequest) -> User:
        if self.replaced:
            sign_ups.delete(self.replaced)
        user, roles = super().save(request), self.cleaned_data["roles"]
        sign_ups.found(user, self.cleaned_data["organisation"], provider="provider" in roles, buyer="buyer" in roles)
        return user
