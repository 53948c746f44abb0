"""Those whom an admin's decision affects hear of it, once."""

import pytest

from marketplace.care import cap_changes
from marketplace.core.errors import Conflict
from marketplace.ledger import caps
from marketplace.operations import stops
from tests.marketplace.accounts.steps import with_address
from tests.marketplace.portal.pages import url
from tests.support import factories

TITLE = "Tom's <club>"


@pytest.fixture
def dataset(provider, buyer):
    with_address(buyer)
    factories.member(provider.organisation, provider=True)  # with no address
    return factories.dataset(with_address(provider), title=TITLE)


@pytest.fixture
def colleague(provider):
    return with_address(factories.member(provider.organisation, buyer=True))


@pytest.fixture
def mail_of(django_capture_on_commit_callbacks, mailoutbox, colleague):
    def sent(act, *arguments):
        mailoutbox.clear()
        with django_capture_on_commit_callbacks(execute=True):
            act(*arguments)
            with pytest.raises(Conflict):
                act(*arguments)
        return list(mailoutbox)

    return sent


@pytest.mark.parametrize(("decide", "did"), [(caps.consent, "has raised"), (caps.decline, "has declined to raise")])
def test_a_provider_hears_the_decision_on_a_cap(admin, provider, dataset, mail_of, decide, did):
    (mail,) = mail_of(decide, admin, cap_changes.change_cap(provider, dataset.ledger, 10))
    assert mail.recipients() == [provider.email]
    assert f"{did} the cap of {TITLE} from ε = 4 to 10." in mail.body
    assert url("ledger", dataset.ledger_id) in mail.body


def test_a_provider_hears_why_a_data_set_is_frozen_and_when_that_ends(admin, provider, dataset, mail_of):
    (frozen,) = mail_of(stops.freeze, admin, dataset, "A complaint")
    (thawed,) = mail_of(stops.unfreeze, admin, dataset, "For admins")
    assert frozen.recipients() == thawed.recipients() == [provider.email]
    assert (f'has frozen "{TITLE}"' in frozen.body, "A complaint" in frozen.body) == (True, True)
    assert ("has unfrozen" in thawed.body, "For admins" in thawed.body) == (True, False)


def test_every_member_hears_of_a_suspension_and_of_its_end(admin, provider, colleague, dataset, mail_of):
    for act, reason, said in ((stops.suspend, "Unpaid", "reason: Unpaid"), (stops.reinstate, "Secret", "reinstated")):
        mails = mail_of(act, admin, provider.organisation, reason)
        assert sorted(mail.to[0] for mail in mails) == sorted([provider.email, colleague.email])
        assert all(said in mail.body and "Secret" not in mail.body for mail in mails)
