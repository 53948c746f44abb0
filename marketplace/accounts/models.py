import unicodedata
import uuid
from typing import Any

from allauth.account.models import EmailAddress
from django.contrib.auth.models import AbstractUser
from django.db import models

from marketplace.core.records import PLAIN_TEXT, AppendOnly, Record


class Organisation(Record):
    """One of this node's, or a stand-in for a provider or a buyer at a peer. A stand-in has no members."""

    name = models.CharField(max_length=200, validators=PLAIN_TEXT)
    peer = models.ForeignKey("federation.Peer", models.PROTECT, null=True, blank=True, related_name="organisations")
    remote_id = models.UUIDField(null=True, blank=True, help_text="Its id at that peer.")
    is_approved = models.BooleanField(default=True, help_text="False from a sign-up until an admin approves it.")

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["name"],
                # A sign-up can neither reserve a name nor find out who is here.
                condition=models.Q(peer=None, is_approved=True),
                name="one_organisation_a_name",
                violation_error_message="An organisation with this name already exists.",
            ),
            models.UniqueConstraint(fields=["peer", "remote_id"], name="one_stand_in_an_organisation"),
        ]

    def __str__(self) -> str:
        return f"{self.name} at {self.peer}" if self.peer else self.name


def fold(username: str) -> str:
    """In Python, since SQLite knows the case of ASCII letters alone."""
    return unicodedata.normalize("NFKC", username).casefold()


class User(AbstractUser):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    folded_name = models.TextField(
        unique=True, null=True, blank=True, help_text="None where an older account has the name in another case."
    )

    is_password_given = models.BooleanField(default=False, help_text="Whether an admin chose it, and so knows it.")

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self._state.adding:
            self.folded_name = fold(self.username)
        super().save(*args, **kwargs)

    def set_password(self, raw_password: str | None) -> None:
        super().set_password(raw_password)
        self.is_password_given = False

    @classmethod
    def named(cls, username: str) -> "User | None":
        """In any case of letters, though the exact spelling comes first."""
        return cls.objects.filter(username=username).first() or cls.objects.filter(folded_name=fold(username)).first()

    @property
    def verified_email(self) -> str:
        """Where their mail goes, if anywhere. `email` may be one that they only typed."""
        address = EmailAddress.objects.get_verified(self)
        return address.email if address else ""

    @property
    def is_admin(self) -> bool:
        return self.is_superuser

    @property
    def organisation(self) -> Organisation | None:
        return self.membership.organisation if hasattr(self, "membership") else None

    @property
    def is_approved(self) -> bool:
        return self.organisation is None or self.organisation.is_approved

    @property
    def is_provider(self) -> bool:
        return hasattr(self, "membership") and self.membership.is_provider and self.is_approved

    @property
    def is_buyer(self) -> bool:
        return hasattr(self, "membership") and self.membership.is_buyer and self.is_approved

    def provides_for(self, organisation_id: uuid.UUID) -> bool:
        return self.is_provider and self.membership.organisation_id == organisation_id

    def buys_for(self, organisation_id: uuid.UUID) -> bool:
        return self.is_buyer and self.membership.organisation_id == organisation_id


class WithRoles(Record):
    is_provider = models.BooleanField(default=False)
    is_buyer = models.BooleanField(default=False)

    class Meta:
        abstract = True

    @property
    def roles(self) -> set[str]:
        return _roles(self.is_provider, self.is_buyer)


def _roles(provider: bool, buyer: bool) -> set[str]:
    return {role for role, is_held in (("provider", provider), ("buyer", buyer)) if is_held}


class Membership(WithRoles):
    """A user acts for one organisation, so no request has to say which."""

    user = models.OneToOneField(User, models.CASCADE, related_name="membership")
    organisation = models.ForeignKey(Organisation, models.PROTECT, related_name="memberships")
    was_provider = models.BooleanField(default=False)
    was_buyer = models.BooleanField(default=False)

    @property
    def former_roles(self) -> set[str]:
        return _roles(self.was_provider, self.was_buyer)


class MemberRequest(WithRoles):
    """An account that an admin asks an organisation to take in. It becomes a user, with this id, on consent."""

    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="member_requests")
    asked_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    username = models.CharField(max_length=150)
    password = models.CharField(max_length=128, help_text="Its hash.")

    class Meta:
        ordering = ["created_at"]


class Invitation(WithRoles):
    organisation = models.ForeignKey(Organisation, models.CASCADE, related_name="invitations")
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    email = models.EmailField()
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True, blank=True, help_text="When it was accepted or withdrawn.")

    class Meta:
        ordering = ["-created_at"]


class Token(Record):
    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100, validators=PLAIN_TEXT)
    prefix = models.CharField(max_length=12, help_text="The first characters, by which its holder can tell it.")
    digest = models.CharField(max_length=64, unique=True)
    revoked_at = models.DateTimeField(null=True, blank=True)
    gateway = models.ForeignKey(
        "gateway.Gateway",
        models.CASCADE,  # without its gateway, it would act as its user
        null=True,
        blank=True,
        related_name="tokens",
        help_text="If set, the token can only ask this gateway.",
    )

    class Meta:
        ordering = ["-created_at"]

    @property
    def is_live(self) -> bool:
        return self.revoked_at is None and self.user.is_active and self.user.is_approved

    @property
    def status(self) -> str:
        """A gateway's token stops with its maker's role, since they have seen its secret."""
        if self.revoked_at:
            return "revoked"
        return "active" if self.is_live and (self.gateway_id is None or self.user.is_provider) else "stopped"


class UnsentMail(Record):
    """The row goes once the mail server has taken the mail."""

    to = models.EmailField()
    sealed = models.TextField(help_text="The subject and the body, encrypted. Empty once it is given up.")
    attempts = models.PositiveIntegerField(default=0)
    due_at = models.DateTimeField(null=True, db_index=True, help_text="The next attempt. None once it is given up.")
    expires_at = models.DateTimeField()
    cause = models.TextField(blank=True, help_text="Why the last attempt failed.")


class Event(AppendOnly):
    """One line of the audit log. It copies its subject's name, which may later change or go."""

    by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+", help_text="None from a peer or a rule.")
    action = models.TextField()
    subject_kind = models.CharField(max_length=100)
    subject_id = models.CharField(max_length=64, db_index=True)
    subject_name = models.TextField(blank=True)
    reason = models.TextField(blank=True)

    class Meta:
        db_table = "oversight_event"
        ordering = ["-created_at"]


class Stop(Record):
    """It stands until an admin undoes it. Its history is in the audit log."""

    by = models.ForeignKey(User, models.PROTECT, related_name="+")
    reason = models.TextField()

    class Meta:
        abstract = True


class Suspension(Stop):
    buyer = models.OneToOneField(Organisation, models.CASCADE, related_name="suspension")

    class Meta:
        db_table = "oversight_suspension"


class Submission(Record):
    """A form or a call that was sent. Digests stand for what it held, which may be a password or a person's id."""

    key = models.CharField(max_length=64, unique=True)
    request = models.CharField(max_length=64)
    outcome = models.JSONField(null=True, help_text="None until it has been carried out.")

    class Meta:
        db_table = "oversight_submission"
