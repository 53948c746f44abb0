"""Mail through a real server. Outside `committing`, nothing runs after a commit, as if the process had died."""

import re
from contextlib import ExitStack
from datetime import timedelta

import pytest
import trustme
from django.db.models import F
from django.test import Client
from django.utils import timezone

from marketplace.accounts import outbox
from marketplace.accounts.models import Invitation, UnsentMail
from tests.marketplace.accounts import mail_server
from tests.marketplace.accounts.steps import committing, post_sign_up, reauthenticated, sign_in, with_address
from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.support import factories

pytestmark = pytest.mark.filterwarnings("ignore:Session.login_data is deprecated")


@pytest.fixture
def serve(settings, monkeypatch, tmp_path):
    def start(url=lambda given: given, **options):
        mailbox = stack.enter_context(mail_server.running(**options))
        mail_server.configure(settings, monkeypatch, tmp_path, url(mailbox.url))
        return mailbox

    with ExitStack() as stack:
        yield start


def invite(by):
    return Api(by).post("invitations/", {"email": "bo@acme.example", "buyer": True})


def ask_for_reset(address):
    with committing():
        return Client().post("/account/password/reset/", {"email": address}, follow=True)


def sweep_after(**time):
    moved = {name: F(name) - timedelta(**time) for name in ("created_at", "due_at", "expires_at")}
    UnsentMail.objects.update(**moved)
    outbox.send_due_mail()


@pytest.mark.parametrize("scheme", ["smtp+tls", "smtp+ssl"])
def test_mail_goes_over_tls_with_the_password_in_the_url(serve, buyer, scheme):
    mailbox = serve(scheme=scheme)
    ok(invite(buyer), 201)
    (sent,) = mailbox.received
    assert (sent["To"], mailbox.logins) == ("bo@acme.example", [mail_server.LOGIN])
    assert Client().get(re.search(r"/invitations/\S+", sent.get_content())[0]).status_code == 200


@pytest.mark.parametrize(
    ("flaw", "cause"),
    [
        ({"authority": trustme.CA()}, "certificate is not trusted"),
        ({"certified_as": "other.example"}, "certificate is not trusted"),
        ({"offers_tls": False}, "does not offer the TLS"),
    ],
)
def test_a_server_that_cannot_prove_itself_gets_neither_mail_nor_password(serve, buyer, flaw, cause):
    mailbox = serve(**flaw)
    assert cause in problem(invite(buyer), 503)["detail"]
    assert (mailbox.received, mailbox.logins, Invitation.objects.count()) == ([], [], 0)


def test_a_wrong_password_in_the_url_is_named(serve, buyer):
    serve(lambda url: url.replace("word", "ward"))
    assert "sign-in or sender (SMTP 535)" in problem(invite(buyer), 503)["detail"]


def test_a_refused_mail_is_never_reported_as_sent(serve, buyer):
    mailbox, client = serve(), reauthenticated(with_address(buyer))
    mailbox.to_recipient = "550 No such mailbox"
    for answer in (
        post_sign_up(Client(), follow=True),
        client.post("/account/email/", {"email": "new@acme.example", "action_add": ""}, follow=True),
        client.post("/account/reauthenticate/code/", {"recipient": buyer.email}, follow=True),
        client.post("/members/", {"email": "bo@acme.example", "buyer": "on"}, follow=True),
    ):
        assert "was not sent. The mail server refused the address (SMTP 550)" in answer.text
        assert not list(answer.context["messages"])
    mailbox.to_recipient = None
    sign_in("ann")
    client.post("/account/email/", {"email": "new@acme.example", "action_send": ""})
    assert [sent["To"] for sent in mailbox.received] == ["ann@acme.example", "new@acme.example"]


def test_mail_that_was_due_at_a_crash_goes_out_once_with_its_first_date(serve, provider, buyer):
    mailbox = serve()
    factories.order(buyer, factories.dataset(with_address(provider), approval="manual"))
    assert not mailbox.received
    sweep_after(hours=1)
    sweep_after(hours=1)
    (sent,) = mailbox.received
    assert sent["Subject"].startswith("Awaiting your approval")
    assert sent["Date"].datetime.second == 0
    assert sent["Date"].datetime < timezone.now() - timedelta(minutes=59)
    assert not UnsentMail.objects.exists()


def test_of_two_senders_that_read_a_mail_one_sends_it(serve):
    mailbox = serve()
    outbox.post("ann@acme.example", "Hello", "Hello")
    for seen in (UnsentMail.objects.get(), UnsentMail.objects.get()):
        outbox._attempt(seen)
    assert len(mailbox.received) == 1


def test_a_mail_that_the_server_puts_off_is_shown_to_admins_and_tried_again(serve, admin, buyer):
    mailbox = serve()
    mailbox.to_recipient = "451 Try later"
    ask_for_reset(with_address(buyer).email)
    assert "SMTP 451" in sign_in(admin).get("/admin/mail/").text
    mailbox.to_recipient = None
    outbox.send_due_mail()
    assert not mailbox.received
    sweep_after(minutes=2)
    assert "/password/reset/key/" in mailbox.received[0].get_content()
    assert not outbox.failures(admin)


@pytest.mark.parametrize(("code", "is_kept"), [(451, True), (554, False)])
def test_no_reset_link_can_be_read_from_the_outbox_and_none_is_kept_past_its_use(serve, admin, buyer, code, is_kept):
    mailbox = serve()
    mailbox.to_message = f"{code} Spam: {{quoted}}"
    ask_for_reset(with_address(buyer).email)
    assert "reset/key" not in f"{everything_stored()}{sign_in(admin).get('/admin/mail/').text}"
    assert bool(UnsentMail.objects.get().sealed) == is_kept
    mailbox.to_message = None
    sweep_after(hours=1)
    assert (outbox.failures(admin).get().sealed, mailbox.received) == ("", [])
    sweep_after(days=7)
    assert not UnsentMail.objects.exists()


def test_a_refused_reset_does_not_tell_that_the_address_has_an_account(serve, buyer):
    serve().to_recipient = "550 No such mailbox"
    assert ask_for_reset(with_address(buyer).email).text == ask_for_reset("nobody@acme.example").text


def test_a_server_that_is_at_fault_is_tried_once_a_sweep_and_loses_nothing(serve):
    broken = serve(lambda url: url.replace("word", "ward"))
    for number in range(3):
        outbox.post(f"user{number}@acme.example", "Hello", "Hello")
    outbox.send_due_mail()
    assert broken.logins
    assert sorted(UnsentMail.objects.values_list("attempts", flat=True)) == [0, 0, 1]
    mended = serve()
    for _ in range(3):
        sweep_after(minutes=2)
    assert len(mended.received) == 3


def test_mail_sealed_with_another_secret_key_is_given_up(settings, admin):
    outbox.post("ann@acme.example", "Hello", "Hello")
    settings.SECRET_KEY = "another"
    outbox.send_due_mail()
    assert "secret key has changed" in outbox.failures(admin).get().cause
