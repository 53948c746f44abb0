import pytest
from django.db import transaction

from marketplace.orders import services as orders
from tests.marketplace.accounts.steps import with_address
from tests.support import factories

pytestmark = pytest.mark.usefixtures("short_simulations")


@pytest.fixture
def dataset(provider, buyer):
    with_address(buyer)
    return factories.dataset(with_address(provider), title="Club\r\nBcc: all@example.org", approval="manual")


@pytest.fixture
def commit(django_capture_on_commit_callbacks):
    return lambda: django_capture_on_commit_callbacks(execute=True)


def test_the_provider_is_asked_and_the_buyer_told_once(dataset, provider, buyer, commit, mailoutbox):
    factories.member(provider.organisation, provider=True)  # with no address
    with_address(factories.member(provider.organisation, buyer=True))
    with commit():
        order = factories.order(buyer, dataset, key="once")
        factories.order(buyer, dataset, key="once")
        assert not mailoutbox
        orders.approve(provider, order)
        factories.run_jobs()
    asked, told = mailoutbox
    assert (asked.recipients(), told.recipients()) == ([provider.email], [buyer.email])
    assert told.subject == "Delivered: Synthetic table of Club Bcc: all@example.org"
    assert f"http://127.0.0.1:8000/orders/{order.pk}/\n" in asked.body
    assert told.message()["Date"].endswith(":00 +0000")


def test_a_rejection_and_a_failure_are_told_without_a_cause(dataset, provider, buyer, commit, mailoutbox, monkeypatch):
    def fail(*_, **__):
        raise ValueError("secret")

    monkeypatch.setattr("marketplace.orders.kinds.new.release_stages", fail)
    rejected, failed = factories.order(buyer, dataset), factories.order(buyer, dataset)
    with commit():
        orders.reject(provider, rejected, "secret")
        orders.approve(provider, failed)
        factories.run_jobs()
    assert [mail.subject.split(":")[0] for mail in mailoutbox] == ["Rejected", "Failed"]
    assert not any("secret" in mail.body for mail in mailoutbox)


def test_an_order_that_is_rolled_back_sends_nothing(dataset, buyer, commit, mailoutbox):
    with commit(), transaction.atomic():
        factories.order(buyer, dataset)
        transaction.set_rollback(True)
    assert not mailoutbox


def test_a_mail_server_that_is_down_fails_no_order(dataset, buyer, commit, monkeypatch, caplog):
    def refuse(*_):
        raise ConnectionRefusedError("the mail server is down")

    monkeypatch.setattr("django.core.mail.backends.locmem.EmailBackend.send_messages", refuse)
    with commit():
        factories.order(buyer, dataset)
    assert buyer.organisation.orders.get().status == "awaiting_approval"
    assert "the mail server is down" in caplog.text
