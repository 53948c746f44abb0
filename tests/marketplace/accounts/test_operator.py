"""The operator's commands, and admins."""

import pytest
from click.testing import CliRunner

from marketplace.accounts import member_requests, services
from marketplace.accounts.models import Event, User
from marketplace.cli import stoa
from marketplace.core.errors import Conflict
from tests.marketplace.accounts.steps import is_signed_in, sign_in
from tests.marketplace.api.calls import Api, problem
from tests.support import factories
from tests.support.factories import PASSWORD

NEW_PASSWORD = "another long passphrase"


@pytest.fixture
def run(monkeypatch):
    def invoke(command, *arguments, password=NEW_PASSWORD):
        monkeypatch.setattr("marketplace.cli.accounts.set_up_django", lambda: None)
        return CliRunner().invoke(stoa, [command, *arguments], env={"STOA_NEW_PASSWORD": password})

    return invoke


def test_a_user_with_no_address_gets_a_new_password_on_record(run, buyer):
    before = sign_in(buyer)
    assert "too short" in run("reset-password", buyer.username, password="x").stderr
    assert 'no user "nobody"' in run("reset-password", "nobody").stderr
    assert run("reset-password", buyer.username).exit_code == 0
    assert [is_signed_in(each) for each in (before, sign_in(buyer), sign_in(buyer, NEW_PASSWORD))] == [
        False,
        False,
        True,
    ]
    assert Event.objects.get(action="reset a password").subject_id == str(buyer.pk)


def test_the_operator_lets_in_an_organisation_that_has_nobody_left_to_consent(run, admin, provider):
    services.deactivate(admin, provider)
    assert 'no organisation "Nowhere"' in run("add-member", "Nowhere", "new", "--buyer").stderr
    assert "needs a role" in run("add-member", provider.organisation.name, "new").stderr
    assert run("add-member", provider.organisation.name, "new", "--buyer").exit_code == 0
    assert "new is a provider and buyer at" in run("set-roles", "new", "--provider").stdout
    assert sign_in("new", NEW_PASSWORD).get("/provide/").status_code == 200
    assert "member of no organisation" in run("set-roles", "admin", "--provider").stderr


@pytest.mark.parametrize("way", ["command", "portal", "REST"])
def test_admins_are_listed_and_removed_but_never_the_last(run, admin, buyer, way):
    second = services.create_admin("second", PASSWORD)
    token, session = Api(second), sign_in(second)
    member_requests.add_or_ask(second, buyer.organisation, "new", PASSWORD, buyer=True)
    listed, remove = {
        "command": (lambda: run("list-admins").stdout, lambda user: run("remove-admin", user.username).stderr),
        "portal": (
            lambda: str(list(sign_in(admin).get("/admin/admins/").context["admins"])),
            lambda user: sign_in(admin).post(f"/admin/admins/{user.pk}/remove/").text,
        ),
        "REST": (
            lambda: Api(admin).get("admins/").text,
            lambda user: Api(admin).call("DELETE", f"admins/{user.pk}/").text,
        ),
    }[way]
    assert "second" in listed()
    remove(second)
    assert "second" not in listed()
    problem(token.get("me/"), 401)
    assert not is_signed_in(session)
    assert not member_requests.waiting(buyer)
    assert "the last admin" in remove(admin)
    remove(buyer)
    assert set(User.objects.filter(is_active=True)) == {admin, buyer}


def test_two_admins_who_were_both_let_in_cannot_remove_each_other():
    first, second = factories.admin(), services.create_admin("second", PASSWORD)
    services.remove_admin(first, second)
    with pytest.raises(Conflict, match="last admin"):
        services.remove_admin(second, first)
