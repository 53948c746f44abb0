"""An admin gets at no organisation's drafts, by any order of the steps that an admin can take."""

import random

import pytest
from django.core import mail
from django.test import Client

from marketplace.accounts import addresses, invitations, member_requests, members, services
from marketplace.accounts.models import Event, MemberRequest, Membership, User
from marketplace.core.errors import Conflict, NotFound
from tests.marketplace.accounts.steps import committing, is_signed_in, mailed_path, sign_in, with_address
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.support import factories
from tests.support.factories import PASSWORD

NEW_PASSWORD = "another long passphrase"


def add(admin, organisation, username="new", **roles):
    return Api(admin).post(
        f"organisations/{organisation.pk}/members/", {"username": username, "password": PASSWORD} | roles
    )


def change(by, member, **roles):
    return Api(by).call("PATCH", f"members/{member.pk}/", roles)


def roles_of(user):
    return Membership.objects.get(user=user).roles


def test_a_second_member_exists_only_once_a_holder_of_its_roles_consents(admin, provider):
    draft = factories.dataset(with_address(provider), schema=None)
    colleague = with_address(factories.member(provider.organisation, buyer=True))
    with committing():
        asked = ok(add(admin, provider.organisation, provider=True), 202)
    assert [sent.to for sent in mail.outbox] == [[provider.email]]
    assert not is_signed_in(sign_in("new"))
    assert PASSWORD not in str(everything_stored())
    consent = f"member-requests/{asked['id']}/consent/"
    for other, status in ((admin, 403), (colleague, 403), (factories.provider(), 404)):
        problem(Api(other).post(consent), status)
    seen_open = MemberRequest.objects.get()
    assert ok(Api(provider).post(consent), 201)["id"] == asked["id"]
    assert sign_in("new").get(f"/provide/{draft.pk}/columns/").status_code == 200
    with pytest.raises(Conflict, match="already been decided"):
        member_requests.consent(provider, seen_open)


@pytest.mark.parametrize("decision", ["consent", "decline"])
def test_the_portal_asks_for_consent_too(admin, buyer, decision):
    form = {"username": "new", "password": PASSWORD, "buyer": "on"}
    page = sign_in(admin).post(f"/admin/organisations/{buyer.organisation.pk}/member/", form, follow=True)
    assert "consents, under Members" in page.text
    assert not is_signed_in(sign_in("new"))
    client = sign_in(buyer)
    assert "An admin asks to add new" in client.get("/members/").text
    client.post(f"/members/requests/{MemberRequest.objects.get().pk}/{decision}/")
    assert is_signed_in(sign_in("new")) == (decision == "consent")
    assert not MemberRequest.objects.exists()


def test_removing_every_member_does_not_let_an_admin_in(admin, provider):
    assert Api(admin).call("DELETE", f"members/{provider.pk}/").status_code == 204
    assert "stoa add-member" in problem(add(admin, provider.organisation, provider=True), 409)["detail"]
    with pytest.raises(Conflict, match="needs its consent"):
        services.create_member(admin, provider.organisation, "new", PASSWORD, provider=True)
    assert not MemberRequest.objects.exists()


def test_consent_to_a_name_that_was_taken_meanwhile_is_refused(admin, buyer):
    asked = ok(add(admin, buyer.organisation, buyer=True), 202)
    services.create_admin("NEW", PASSWORD)
    assert "has since been taken" in problem(Api(buyer).post(f"member-requests/{asked['id']}/consent/"), 409)["detail"]


@pytest.mark.parametrize("remembers", [True, False])
def test_no_run_of_steps_makes_a_provider_of_a_buyer_whose_password_the_admin_knows(admin, monkeypatch, remembers):
    if not remembers:  # the twin: a lost role is forgotten
        monkeypatch.setattr(Membership, "former_roles", set())
    draw, as_admin, breaches = random.Random(0), Api(admin), 0
    for _ in range(8):
        provider = factories.provider()
        organisation, puppet = provider.organisation, factories.member(provider.organisation, buyer=True)
        as_puppet = Api(puppet)
        for step in range(12):
            caller, target = draw.choice([as_admin, as_admin, as_puppet]), draw.choice([provider, puppet])
            roles = draw.choice([{"provider": True}, {"provider": False, "buyer": True}, {"provider": False}])
            if step == 9:
                as_admin.call("DELETE", f"members/{provider.pk}/")
            elif step == 0:
                change(puppet, provider, buyer=True)
            elif step % 4 == 3:
                if asked := add(admin, organisation, f"{puppet}-{step}", provider=True).json().get("id"):
                    caller.post(f"member-requests/{asked}/consent/")
            else:
                caller.call("PATCH", f"members/{target.pk}/", roles)
        breaches += organisation.memberships.filter(is_provider=True).exclude(user=provider).exists()
    assert bool(breaches) != remembers


@pytest.mark.parametrize("field", ["password", "email", "organisation", "is_admin"])
def test_an_admin_changes_nothing_of_a_member_but_roles(admin, provider, field):
    assert f'no "{field}"' in problem(change(admin, provider, **{field: "x"}), 400)["detail"]


def test_an_admin_changes_the_roles_of_an_only_member_on_record(admin, buyer):
    assert ok(change(admin, buyer, provider=True, buyer=False))["is_provider"]
    problem(change(admin, buyer, provider=False), 400)
    ok(change(admin, buyer, buyer=True))
    assert roles_of(buyer) == {"provider", "buyer"}
    first = Event.objects.filter(action="changed a member's roles").last()
    assert first.reason == "Roles from buyer to provider."


def test_a_member_gives_and_takes_only_roles_that_they_have(admin, provider):
    colleague = factories.member(provider.organisation, buyer=True)
    page = f"/members/{colleague.membership.pk}/roles/"
    problem(change(colleague, colleague, provider=True), 403)
    assert "who is a provider" in sign_in(admin).post(page, {"provider": "on", "buyer": "on"}).text
    assert roles_of(colleague) == {"buyer"}
    sign_in(provider).post(page, {"provider": "on"})
    assert roles_of(colleague) == {"provider", "buyer"}
    problem(change(provider, colleague, buyer=False), 403)
    ok(change(provider, colleague, provider=False))
    assert roles_of(colleague) == {"buyer"}
    with pytest.raises(NotFound):
        members.change_roles(factories.provider(), colleague.membership, provider=True)


def test_an_invitation_ends_with_its_senders_role(admin):
    both = factories.member(provider=True, buyer=True)
    for role in ("provider", "buyer"):
        invitations.invite(both, f"{role}@acme.example", **{role: True})
    ok(change(admin, both, provider=False))
    assert [Client().get(mailed_path(f"{role}@acme.example")).status_code for role in ("provider", "buyer")] == [
        404,
        200,
    ]


def test_changing_the_password_that_an_admin_chose_ends_what_the_admin_could_keep(admin):
    ok(add(admin, services.create_organisation(admin, "Acme"), provider=True), 201)
    kept_token, kept_session, client = Api(User.named("new")), sign_in("new"), sign_in("new")

    def change_password(old, new):
        client.post("/account/password/change/", {"oldpassword": old, "password1": new, "password2": new})

    assert "An admin chose your password" in client.get("/").text
    change_password(PASSWORD, NEW_PASSWORD)
    problem(kept_token.get("me/"), 401)
    assert not is_signed_in(kept_session)
    assert "An admin chose your password" not in client.get("/").text
    own_token = Api(User.named("new"))
    change_password(NEW_PASSWORD, PASSWORD)
    ok(own_token.get("me/"))
    assert "These still give access: 1 API token." in client.get("/").text


def test_an_address_that_the_admin_could_have_added_resets_nothing_after_the_handover(admin):
    ok(add(admin, services.create_organisation(admin, "Acme"), provider=True), 201)
    addresses.set_verified(User.named("new"), "admin@example.org")
    changed = {"oldpassword": PASSWORD, "password1": NEW_PASSWORD, "password2": NEW_PASSWORD}
    sign_in("new").post("/account/password/change/", changed)
    assert not addresses.is_verified("admin@example.org")
