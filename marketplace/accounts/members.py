"""Who gives a role. It opens what an organisation has, so once someone has held it, only a holder passes it on."""

from django.db import transaction
from django.db.models import QuerySet

from marketplace.accounts import action_log
from marketplace.accounts.models import Membership, Organisation, User
from marketplace.accounts.roles import describe, require_a_role, require_member
from marketplace.core.errors import Forbidden, NotFound


def visible(by: User) -> QuerySet[Membership]:
    members = Membership.objects.filter(user__is_active=True, organisation__is_approved=True)
    members = members.select_related("user", "organisation").order_by("created_at")
    return members if by.is_admin else members.filter(organisation=require_member(by))


def ever_held(memberships: QuerySet[Membership]) -> set[str]:
    """Removed members and lost roles count too, or an admin could clear the way first."""
    return {role for each in memberships for role in each.roles | each.former_roles}


@transaction.atomic
def change_roles(
    by: User | None, member: Membership, *, provider: bool | None = None, buyer: bool | None = None
) -> None:
    """A role that is not named stays as it is. `by` is None for the operator's command line."""
    Organisation.objects.select_for_update(no_key=True).get(pk=member.organisation_id)
    member.refresh_from_db()
    before = member.roles
    member.was_provider |= member.is_provider
    member.was_buyer |= member.is_buyer
    member.is_provider = member.is_provider if provider is None else provider
    member.is_buyer = member.is_buyer if buyer is None else buyer
    if by:
        _require_say(by, member, before)
    require_a_role(member.is_provider, member.is_buyer)
    if member.roles != before:
        member.save()
        details = action_log.changes({"Roles": describe(before)}, {"Roles": describe(member.roles)})
        action_log.record(by, "changed a member's roles", member.user, details)


def _require_say(by: User, member: Membership, before: set[str]) -> None:
    if not visible(by).filter(pk=member.pk).exists():
        raise NotFound("There is no such member.")
    if by.is_admin:
        if guarded := (member.roles - before) & ever_held(member.organisation.memberships.exclude(pk=member.pk)):
            raise Forbidden(
                f"Only a member of {member.organisation} who is a {describe(guarded)} can make {member.user} one, "
                "under Members. If there is none left, the operator can run stoa set-roles."
            )
    elif (member.roles ^ before) - Membership.objects.get(user=by).roles:
        raise Forbidden("You can give or take only a role that you have. Ask a member who has it, or an admin.")
