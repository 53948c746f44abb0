"""Widening domains, and taking versions off sale."""

import pytest
from django.core.files.storage import default_storage

from marketplace.care import erasure
from marketplace.core.errors import Conflict
from marketplace.datasets import intake, versions
from marketplace.operations.verification import verify
from marketplace.orders import services as orders
from marketplace.orders.quotes import OrderRequest
from mechanisms.errors import InputError
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories as make
from tests.support.shops import listed, sales, sent, stored, worked


def test_old_rows_gain_a_category_however_they_spelt_it(provider):
    dataset = listed(provider, sales() + sales(1, [300], shop="RYE") + sales(1, [301], shop="7.0"))
    first = dataset.latest
    version = worked(versions.widen(provider, dataset, {"shop": {"enum": ["Rye", 7]}})).version
    assert {row["shop"] for row in stored(version)} == set(version.schema["shop"].constraints.enum)
    assert {row["shop"] for row in stored(first)} == {"Ely", "Wells", "RYE", "7.0"}


def test_an_append_respells_the_old_rows_too(provider):
    dataset = listed(provider, sales() + sales(1, [300], shop="RYE"))
    version = sent(provider, dataset, sales(2, each=1, shop="rye"), domains={"shop": {"enum": ["Rye"]}}).version
    assert {row["shop"] for row in stored(version)} == {"Ely", "Wells", "Rye"}


def test_a_widened_domain_is_marked_as_declared_and_shares_rows_that_an_erasure_reaches(provider, buyer):
    fields = [{"name": "customer"}, {"name": "sex"}, {"name": "born", "type": "integer"}]
    schema = {"fields": fields, "privacy": {"person": "customer"}}
    dataset = listed(provider, sales(people=range(5000), each=1), schema, epsilon_cap=10)
    first = dataset.latest
    made = ok(Api(provider).post(f"datasets/{dataset.pk}/widen/", {"domains": {"born": {"minimum": 1800}}}), 201)
    second = worked(dataset.uploads.get(pk=made["id"])).version
    assert (second.partitions, second.schema.limits("born")[0]) == (first.partitions, 1800)
    assert second.schema.privacy.declared == ("born",)
    shared = first.partitions[0]
    erasure.erase_people(provider, dataset, ["7"])
    make.run_jobs()
    assert (len(stored(first)), len(stored(second)), default_storage.exists(shared)) == (4999, 4999, False)
    assert (make.release(buyer, dataset).version, verify()) == (second, [])


@pytest.mark.parametrize(
    "domains",
    [
        {"amount": {"maximum": 50}},
        {"amount": {"maximum": "lots"}},
        {"amount": {"enum": ["1"]}},
        {"shop": {"enum": "Rye"}},
        {"shop": {"enum": [" "]}},
        {"customer": {"enum": ["7"]}},
        {"height": {}},
        {"shop": ["Rye"]},
    ],
)
def test_what_widens_nothing_is_refused(provider, domains):
    with pytest.raises(InputError) as refusal:
        versions.widen(provider, listed(provider, sales(people=range(5))), domains)
    assert refusal.value.field == "domains"


def test_a_version_off_sale_is_neither_ordered_nor_resold_nor_built_on(provider, buyer):
    dataset = listed(provider, sales(each=1))
    sent(provider, dataset, sales(3, each=1), accept=True)
    release, other, api = make.release(buyer, dataset), make.buyer(), Api(provider)
    assert not ok(api.post(f"datasets/{dataset.pk}/take-off-sale/", {"version": 2}))["on_sale"]
    assert [row["number"] for row in Api(other).rows(f"datasets/{dataset.pk}/versions/")] == [1]
    assert Api(other).rows(f"datasets/{dataset.pk}/releases/") == []
    problem(Api(other).order(dataset, version=2), 400)
    problem(Api(other).post("orders/", {"release": str(release.pk)}), 400)
    assert ok(Api(other).order(dataset, "quotes/"))["version"] == 1
    assert make.finished(orders.place(buyer, OrderRequest(from_release=release.pk))).status == "delivered"

    third = sent(provider, dataset, sales(3, each=1), period_end="2024-03-31").version
    assert (third.number, len(stored(third))) == (3, 400)
    ok(api.post(f"datasets/{dataset.pk}/put-on-sale/", {"version": 2}))
    ok(Api(other).post("orders/", {"release": str(release.pk)}), 201)
    assert (api.read(f"datasets/{dataset.pk}/")["version"], verify()) == (3, [])


def test_the_only_version_on_sale_stays(provider):
    dataset = listed(provider)
    with pytest.raises(Conflict, match="Pause"):
        versions.set_on_sale(provider, dataset, 1, False)
    assert dataset.versions.get().on_sale


def test_an_append_under_way_does_not_bring_back_a_version_that_is_taken_off_sale(provider, monkeypatch):
    dataset = listed(provider, sales(each=1))
    sent(provider, dataset, sales(2, range(300, 350), each=1))
    read = intake.later_file

    def interrupted(*arguments):
        versions.set_on_sale(provider, dataset, 2, False)
        return read(*arguments)

    monkeypatch.setattr(intake, "later_file", interrupted)
    assert len(stored(sent(provider, dataset, sales(2, each=1)).version)) == 400
