"""Races of one top-up that is sent sixteen times, and of sixteen reversals of which five fit."""

from datetime import timedelta
from decimal import Decimal
from functools import partial

from django.conf import settings

from marketplace.accounts import submissions
from marketplace.accounts.models import Submission
from marketplace.billing import services as billing
from marketplace.billing import top_ups
from tests.marketplace.accounts.test_resends import KEY, browser_of, filled
from tests.marketplace.api.calls import Api, ok
from tests.marketplace.portal.pages import url
from tests.support import factories
from tests.system.races.driver import PATIENCE, RACERS


def _empty_wallet():
    settings.ALLOWED_HOSTS.append("testserver")
    return billing.wallet_of(factories.buyer(0).organisation).organisation


def one_form():
    page, browser = url("top-up", _empty_wallet().pk), browser_of(factories.admin())
    sent = filled(browser, page, amount=50)
    submissions.PATIENCE = timedelta(seconds=PATIENCE)  # the first racer may be slow
    billing.RESEND_MINUTES = 0  # so that the claim is the only guard

    def send():
        assert browser.post(page, sent).url == url("organisations")

    return [send] * RACERS


def one_key():
    path, api = f"organisations/{_empty_wallet().pk}/top-ups/", Api(factories.admin())
    api.read("me/")  # loads the routes once, and not in each racer
    return [lambda: ok(api.post(path, {"amount": 50}, **KEY), 201)] * RACERS


def no_key():
    return [partial(billing.top_up, factories.admin(), _empty_wallet(), 50, may_be_resent=True)] * RACERS


def reversals():
    admin, organisation = factories.admin(), _empty_wallet()
    made = [billing.top_up(admin, organisation, 10) for _ in range(RACERS)]
    billing.hold(organisation, Decimal(10 * (RACERS - 5)), "An order")
    return [partial(top_ups.reverse, admin, each, "A mistake") for each in made]


def _then_wait(check, all_have_checked):
    def checked(*arguments):
        result = check(*arguments)
        all_have_checked.wait()
        return result

    return checked


def unguard_claim(all_have_checked):
    submissions.claim = _then_wait(lambda key, _: Submission.objects.filter(key=key).first(), all_have_checked)


def unguard_twins(all_have_checked):
    billing.lock_wallet = billing.wallet_of
    billing._refuse_twin = _then_wait(billing._refuse_twin, all_have_checked)


def unguard_reversals(all_have_checked):
    top_ups.lock_wallet = billing.wallet_of
    top_ups.require_reversible = _then_wait(top_ups.require_reversible, all_have_checked)
