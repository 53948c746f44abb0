"""What someone who knew an account's old password could have left behind."""

from marketplace.accounts import invitations
from marketplace.accounts.models import Membership, User
from mechanisms.wording import counted


def ways_in(user: User) -> str:
    """In words, and empty if there are none."""
    colleagues = Membership.objects.filter(organisation=user.organisation, user__is_active=True).exclude(user=user)
    counts = {
        "API token": user.tokens.filter(revoked_at=None).count(),
        "other member": colleagues.count(),
        "open invitation": invitations.pending(user).count() if user.organisation and user.is_approved else 0,
    }
    address = [f"password resets by {user.verified_email}"] if user.verified_email else []
    return ", ".join([*address, *(counted(count, thing) for thing, count in counts.items() if count)])
