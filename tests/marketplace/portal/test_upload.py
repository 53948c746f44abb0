"""The upload screen, and what a provider is told while the file is read."""

import tracemalloc
from decimal import Decimal

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.handlers.wsgi import WSGIRequest
from django.test import RequestFactory
from django.test.client import BOUNDARY, MULTIPART_CONTENT, encode_multipart

from marketplace.datasets import drafts, raw, services
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.presets import presets
from marketplace.ledger.models import Ledger
from marketplace.portal.views.drafts import upload as upload_page
from mechanisms.ingest.formats import recognising, sheet_table
from mechanisms.listing.measuring import listing_cost
from mechanisms.privacy.budget import Terms
from mechanisms.schema.model import Schema
from tests.marketplace.portal.pages import signed_in, url
from tests.mechanisms.ingest.saving import as_workbook
from tests.support import factories


def form(**given):
    return {"title": "Members", "file": factories.csv_file(), "ledger": "new", "preset": "Balanced"} | given


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_the_orders_that_a_preset_promises_fit_after_the_dearest_listing(delta):
    terms = Terms(delta)
    wide = Schema.parse({"fields": [{"name": f"c{at}", "type": "number"} for at in range(30)]})
    for preset in presets(terms, Decimal(10)):
        cap = terms.cost(Decimal(preset.cap))
        left = (cap - listing_cost(wide, terms, cap).budget).units
        assert preset.room
        for room in preset.room:
            assert room.orders == left // terms.cost(room.epsilon).units


def test_presets_state_the_worst_guess_and_keep_under_the_ceiling():
    assert [str(preset.certainty) for preset in presets(Terms(), Decimal(10))] == ["74", "99", "99.97"]
    assert [preset.name for preset in presets(Terms(), Decimal(3))] == ["Strict"]


@pytest.mark.parametrize(("preset", "cap"), [("Strict", 1), ("own", 3)])
def test_a_typed_cap_counts_only_in_place_of_a_preset(provider, preset, cap):
    signed_in(provider).post(url("upload"), form(preset=preset, epsilon_cap=3))
    assert Ledger.objects.get().epsilon_cap == cap


def test_a_second_budget_is_offered_only_once_the_file_is_refused_one(provider):
    client = signed_in(provider)
    client.post(url("upload"), form(title="The first"))
    assert "fresh_budget" not in client.post(url("upload"), form(ledger="")).text
    refused = client.post(url("upload"), form())
    assert '"The first"' in refused.context["form"].errors["ledger"][0]
    assert 'name="fresh_budget"' in refused.text
    assert Ledger.objects.count() == 1
    client.post(url("upload"), form(fresh_budget="on"))
    assert Ledger.objects.count() == 2


def test_a_large_upload_is_never_held_in_memory(provider, tmp_path, monkeypatch):
    monkeypatch.setattr("marketplace.datasets.sources._FINGERPRINT_BYTES", 1000)
    content = b"age,plan\n" + b"40,basic\n" * 3_000_000
    (body := tmp_path / "body").write_bytes(encode_multipart(BOUNDARY, form(file=SimpleUploadedFile("a.csv", content))))
    with body.open("rb") as stream:
        sent = {"CONTENT_TYPE": MULTIPART_CONTENT, "CONTENT_LENGTH": body.stat().st_size, "wsgi.input": stream}
        request = WSGIRequest(RequestFactory().post(url("upload")).environ | sent)
        request.user = provider
        tracemalloc.start()
        try:
            assert upload_page(request).status_code == 302
            assert tracemalloc.get_traced_memory()[1] < len(content) / 4
        finally:
            tracemalloc.stop()
            request.close()


def test_only_the_provider_sees_how_far_the_file_is_read(provider, monkeypatch):
    dataset = services.upload(provider, factories.csv_file(), title="T", schema=factories.SCHEMA, epsilon_cap=4)
    own, ingest, seen = signed_in(provider), raw.ingest, []

    def watched(*arguments, **options):
        seen.append(own.get(url("progress", dataset.pk)).json())
        report = ingest(*arguments, **options)
        seen.append(own.get(url("progress", dataset.pk)).json())
        return report

    monkeypatch.setattr(raw, "ingest", watched)
    factories.run_jobs()
    assert seen == [{"working": True, "share": 0}, {"working": True, "share": 1}]
    assert own.get(url("progress", dataset.pk)).json() == {"working": False, "share": None}
    for other in (factories.provider(), factories.buyer(), factories.admin()):
        assert signed_in(other).get(url("progress", dataset.pk)).status_code in (403, 404)


def test_a_large_workbook_is_judged_by_a_worker_and_keeps_its_schema(provider, monkeypatch):
    monkeypatch.setattr(recognising, "QUICK_WORKBOOK_BYTES", 100)
    book = SimpleUploadedFile("a.xlsx", as_workbook({"Notes": [["x"], [1]], "Data": [["age", "plan"], [40, "plus"]]}))
    with monkeypatch.context() as in_a_request:
        in_a_request.delattr(sheet_table, "_read")
        dataset = services.upload(provider, book, title="T", schema=factories.SCHEMA, epsilon_cap=4)
    factories.run_jobs()
    assert "several sheets" in Upload.objects.get().error
    assert (Dataset.objects.get().status, Ledger.objects.get().spent_units) == ("failed", 0)
    with monkeypatch.context() as in_a_request:
        in_a_request.delattr(sheet_table, "_read")
        drafts.reread(provider, dataset, sheet="Data")
    factories.run_jobs()
    assert Upload.objects.get().profile["first_rows"] == [["40", "plus"]]
