import pytest
from django.core import mail
from django.test import Client
from django.utils import timezone

from marketplace.accounts import invitations, services
from marketplace.accounts.models import Invitation, User
from marketplace.core.errors import Conflict
from tests.marketplace.accounts.steps import committing, is_signed_in, mailed_path, sign_in, with_address
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories

ADDRESS = "bo@acme.example"


def invite(by, **roles):
    return Api(by).post("invitations/", {"email": ADDRESS} | (roles or {"buyer": True}))


def join(path, username="bo", password=factories.PASSWORD):
    client = Client()
    return client, client.post(path, {"username": username, "password": password})


def test_an_invitation_admits_one_member_with_its_roles(buyer):
    ok(invite(buyer), 201)
    path, seen_open = mailed_path(ADDRESS), Invitation.objects.get()
    assert "too short" in join(path, password="x")[1].text
    assert "already exists" in join(path, buyer.username.upper())[1].text
    assert is_signed_in(join(path)[0])
    bo = User.objects.get(username="bo")
    assert (bo.organisation, bo.email, bo.is_buyer, bo.is_provider) == (buyer.organisation, ADDRESS, True, False)
    assert join(path, "cy")[1].status_code == 404
    with pytest.raises(Conflict, match="just been used"):
        invitations.accept(seen_open, "cy", factories.PASSWORD)
    ok(invite(buyer), 201)
    assert "already has an account" in join(mailed_path(ADDRESS), "cy")[1].text


def test_nobody_gives_a_role_that_they_lack(buyer, provider, admin):
    problem(invite(buyer, provider=True), 403)
    problem(invite(provider, provider=True, buyer=True), 403)
    problem(invite(admin), 403)
    problem(invite(buyer, buyer=False), 400)
    assert not mail.outbox


@pytest.mark.parametrize("ending", ["expired", "withdrawn", "replaced", "inviter removed"])
def test_an_ended_invitation_admits_nobody(buyer, admin, ending):
    made = ok(invite(buyer), 201)
    path = mailed_path(ADDRESS)
    assert Api(factories.buyer()).call("DELETE", f"invitations/{made['id']}/").status_code == 404
    assert Client().get(path).status_code == 200
    {
        "expired": lambda: Invitation.objects.update(expires_at=timezone.now()),
        "withdrawn": lambda: Api(buyer).call("DELETE", f"invitations/{made['id']}/"),
        "replaced": lambda: invite(buyer),
        "inviter removed": lambda: services.deactivate(admin, buyer),
    }[ending]()
    assert join(path)[1].status_code == 404


def test_invitations_are_limited_each_day(buyer, monkeypatch):
    monkeypatch.setattr(invitations, "MOST_A_DAY", 2)
    assert [invite(buyer).status_code for _ in range(3)] == [201, 201, 429]


def test_the_sender_sees_which_address_took_an_invitation(buyer):
    ok(invite(with_address(buyer)), 201)
    with committing():
        join(mailed_path(ADDRESS))
    assert (mail.outbox[-1].to, ADDRESS in mail.outbox[-1].body) == ([buyer.email], True)
    assert ADDRESS in sign_in(buyer).get("/members/").text
