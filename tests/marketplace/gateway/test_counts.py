"""What the provider sees of the queries."""

from datetime import timedelta

import pytest
from django.db import OperationalError
from django.db.models import F

from marketplace.gateway import counts, services
from marketplace.gateway.counts import Tally, counts_of
from marketplace.gateway.models import Hour
from tests.marketplace.api.calls import Api, everything_stored
from tests.marketplace.gateway.calls import caller
from tests.marketplace.gateway.mocks import page, serving
from tests.marketplace.gateway.planted import PLANTED, traces_in
from tests.marketplace.gateway.town import PLACES
from tests.marketplace.portal.pages import signed_in, url


def test_outcomes_are_counted_and_nothing_else_is_stored(gateways, town, provider, admin):
    call = caller(gateways, town, services.issue_token(provider, town, "app")[1], tally=(tally := Tally()))
    replies = [(503, {}, {})]
    with serving(lambda _: replies[-1]) as (address, _):
        services.set_up(provider, town, service=services.allow_service(admin, "Maps", address).pk)
        assert [call(PLANTED).status_code, call({}).status_code] == [502, 400]
        replies.append(page(PLACES))
        answers = [call(PLANTED).json() for _ in range(3)]
    assert not Hour.objects.exists()
    tally.write()
    tally.write()
    expected = {"hits": 2, "waits": 1, "fallbacks": sum(answer["fallback"] for answer in answers), "failures": 1}
    assert Api(provider).read(f"datasets/{town.pk}/gateway/")["counts"] == {"last_day": expected, "in_all": expected}
    assert "cache</th><td>2</td><td>2</td>" in signed_in(provider).get(url("gateway", town.pk)).text
    assert not traces_in(str(everything_stored()).encode())


def test_the_last_day_leaves_out_older_hours(town):
    tally = Tally()
    for hours_later in (0, 24, 0):
        Hour.objects.update(start=F("start") - timedelta(hours=hours_later))
        tally.answered(town.pk, from_cache=True, fallback=False)
        tally.write()
    assert {span: sums["hits"] for span, sums in counts_of(town.gateway).items()} == {"last_day": 2, "in_all": 3}


def test_counts_outlast_a_failed_write_but_not_their_gateway(town, provider, monkeypatch):
    def fail(batch):
        raise OperationalError

    (tally := Tally()).failed(town.pk)
    with monkeypatch.context() as broken:
        broken.setattr(counts, "_add", fail)
        with pytest.raises(OperationalError):
            tally.write()
    tally.failed(town.pk)
    tally.write()
    assert counts_of(town.gateway)["in_all"]["failures"] == 2
    tally.failed(town.pk)
    services.remove(provider, town)
    tally.write()
    assert not Hour.objects.exists()
