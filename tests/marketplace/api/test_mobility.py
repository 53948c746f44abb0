import json

from django.test import TestCase

from tests.marketplace.api.calls import Api, everything_stored, ok, problem
from tests.support import call_records, factories


def test_towers_are_kept_for_later_versions_until_new_ones_are_listed(provider):
    api = Api(provider)
    made = ok(
        api.upload(file=call_records.records(), towers=call_records.towers(), schema=json.dumps(call_records.SCHEMA)),
        201,
    )
    factories.run_jobs()
    assert api.read(f"datasets/{made['id']}/")["kind"] == "mobility"

    def version(prefix, towers=None):
        sent = api.form(
            f"datasets/{made['id']}/versions/", file=call_records.records(prefix), mode="replace", towers=towers
        )
        factories.run_jobs()
        return api.read(f"uploads/{ok(sent, 201)['id']}/")["status"]

    assert version("T") == "listed"
    assert version("T", call_records.towers("U")) == "failed"
    assert version("T") == "listed"
    assert version("U", call_records.towers("U")) == "listed"
    assert version("U") == "listed"
    assert version("T") == "failed"


def test_bad_or_missing_towers_are_refused_and_nothing_is_kept(provider):
    api = Api(provider)
    before = everything_stored()
    for towers in (None, factories.csv_file(""), factories.csv_file("mast,height\nT1,30\n")):
        refused = api.upload(file=call_records.records(), towers=towers, schema=json.dumps(call_records.SCHEMA))
        assert "tower" in problem(refused, 400)["detail"]
    assert problem(api.upload(towers=call_records.towers()), 400)["field"] == "towers"
    assert everything_stored() == before


def test_a_discarded_draft_takes_its_towers_with_it(provider):
    api, files = Api(provider), everything_stored()[1]
    made = ok(api.upload(file=call_records.records(), towers=call_records.towers(), schema=None), 201)
    with TestCase.captureOnCommitCallbacks(execute=True):
        assert api.call("DELETE", f"datasets/{made['id']}/").status_code == 204
    assert everything_stored()[1] == files


def test_a_table_product_is_not_sold_from_mobility(buyer):
    listed = factories.dataset(file=call_records.records(), towers=call_records.towers(), schema=call_records.SCHEMA)
    assert problem(Api(buyer).order(listed), 400)["field"] == "product"
