"""Raw data is erased on its date, and never before the warning has had its time."""

from datetime import timedelta
from unittest.mock import patch

import pytest
from django.utils import timezone

from marketplace.accounts import addresses
from marketplace.accounts.models import Membership, UnsentMail
from marketplace.care import erasure_dates
from marketplace.care.erasure_dates import erase_due
from marketplace.datasets.models import Dataset, Erasure
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories


class Calendar:
    """A data set whose date is 30 days ahead, on a node whose sweeper runs twice a day."""

    def __init__(self, provider):
        self.now = timezone.now().replace(hour=6)
        self.provider, self.dataset = provider, factories.dataset(provider)
        addresses.set_verified(provider, "provider@example.org")

    def day(self, ahead):
        return self.now.date() + timedelta(days=ahead)

    def run(self, days):
        for _ in range(2 * days):
            self.now += timedelta(hours=12)
            erase_due()

    def stay_down(self, days):
        self.now += timedelta(days=days)
        erase_due()

    @property
    def state(self):
        """The warnings written, and whether the erasure has begun."""
        return UnsentMail.objects.count(), self.dataset.is_erased


@pytest.fixture
def calendar(provider, monkeypatch):
    made = Calendar(provider)
    monkeypatch.setattr("marketplace.care.erasure_dates.timezone", type("Clock", (), {"now": lambda: made.now}))
    erasure_dates.set_day(provider, made.dataset, made.day(30))
    return made


def test_it_warns_once_and_erases_on_the_day_although_its_author_has_left(calendar):
    page, dataset = signed_in(calendar.provider), calendar.dataset
    calendar.run(15)
    assert (calendar.state, "Change or clear" in page.get(url("sales")).text) == ((0, False), False)
    calendar.run(14)
    assert (calendar.state, "Change or clear" in page.get(url("sales")).text) == ((1, False), True)
    assert not erasure_dates.warnings_for(factories.provider())
    Membership.objects.filter(user=calendar.provider).update(is_provider=False, is_buyer=True)
    calendar.run(3)
    factories.run_jobs()
    assert dataset.erasures.get().status == "done"
    assert (Dataset.objects.get(pk=dataset.pk).status, dataset.versions.get().partitions) == ("withdrawn", [])


@pytest.mark.parametrize(("days_up", "warnings", "days_left"), [(0, 1, 7), (18, 2, 5), (28, 2, 1)])
def test_an_outage_over_the_date_is_no_part_of_the_notice(calendar, days_up, warnings, days_left):
    calendar.run(days_up)
    calendar.stay_down(60)
    calendar.run(days_left - 1)
    assert calendar.state == (warnings, False)
    calendar.run(1)
    assert calendar.state == (warnings, True)


@pytest.mark.parametrize("ahead", [None, 20])
def test_a_date_can_be_cleared_or_changed_on_its_eve(calendar, ahead):
    calendar.run(29)
    erasure_dates.set_day(calendar.provider, calendar.dataset, ahead and calendar.day(ahead))
    calendar.run(19)
    assert calendar.state == (2 if ahead else 1, False)
    calendar.run(1)
    assert calendar.dataset.is_erased == bool(ahead)


def test_a_crash_in_either_step_and_a_failed_erasure_are_made_up_for(calendar):
    with patch("marketplace.datasets.models.ErasureDate.save", side_effect=OSError):
        calendar.run(17)
    assert calendar.state == (0, False)
    calendar.run(12)
    with patch("marketplace.datasets.models.ErasureDate.save", side_effect=OSError):
        calendar.stay_down(1)
    assert calendar.state == (1, False)
    erase_due()
    assert calendar.dataset.erasures.update(status=Erasure.Status.FAILED) == 1
    calendar.run(1)
    assert calendar.dataset.erasures.filter(status=Erasure.Status.PENDING).count() == 1


def test_a_bad_date_is_refused_and_the_old_one_stays(calendar):
    api, path = Api(calendar.provider), f"datasets/{calendar.dataset.pk}/erasure-date/"
    for date, cause in [(calendar.day(7), "earliest date"), ("9999-12-31", "its year"), ("03/04/2030", "YYYY")]:
        assert cause in problem(api.call("PUT", path, {"date": str(date)}), 400)["detail"]
    assert api.read(path)["date"] == str(calendar.day(30))
    assert ok(api.call("PUT", path, {"date": str(calendar.day(8))}))["due_at"].startswith(str(calendar.day(8)))
    assert calendar.state == (1, False)
    assert ok(api.call("PUT", path, {"date": None})) == {"date": None, "due_at": None}
