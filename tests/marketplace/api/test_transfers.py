"""Downloads that go on after a break, and uploads that are sent twice."""

import json

import pytest

from marketplace.core import storage
from marketplace.datasets import raw, sources
from marketplace.datasets.models import Dataset, Upload
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories


def test_a_file_is_sent_in_part_only_for_one_valid_range_of_the_same_file(provider, buyer, monkeypatch):
    monkeypatch.setattr("django.core.files.File.DEFAULT_CHUNK_SIZE", 7)
    release, api = factories.release(buyer, factories.dataset(provider)), Api(buyer)
    for name in ("data.csv", "croissant.json"):
        path = f"releases/{release.pk}/files/{name}"
        first = api.get(path)
        whole, tag = first.getvalue(), first["ETag"]
        size = len(whole)
        parts = {"10-": (10, size), "0-0": (0, 1), "3-30": (3, 31), "-9": (size - 9, size), "5-99999999": (5, size)}
        for asked, (start, stop) in parts.items():
            part = api.get(path, Range=f"bytes={asked}", **{"If-Range": tag})
            assert (part.status_code, part.getvalue()) == (206, whole[start:stop])
            assert part["Content-Range"] == f"bytes {start}-{stop - 1}/{size}"
            assert part["Content-Length"] == str(stop - start)
        ignored = [{"Range": text} for text in ("bytes=9-2", "bytes=-", "bytes=0-1,4-5", "rows=1-", "bytes=²-")]
        for headers in [*ignored, {"Range": "bytes=10-", "If-Range": '"another"'}]:
            answer = api.get(path, **headers)
            assert (answer.status_code, answer.getvalue()) == (200, whole)
        assert f"{size:,} bytes" in problem(api.get(path, Range=f"bytes={size}-"), 416)["detail"]
    assert Api(factories.buyer()).get(path, Range="bytes=1-").status_code == 403


def send(api, path, key, **fields):
    return api.client.post(f"/api/v1/{path}", fields, headers={"Idempotency-Key": key})


def test_an_upload_that_is_sent_again_with_its_key_makes_one_data_set(provider):
    def upload(key, **fields):
        given = {"title": "Customers", "schema": json.dumps(factories.SCHEMA), "epsilon_cap": 4, "fresh_budget": True}
        return send(api, "datasets/", key, file=factories.csv_file(), **given | fields)

    api = Api(provider)
    problem(upload("a", buyer_share=7), 400)
    assert ok(upload("a"), 201)["id"] == ok(upload("a"), 201)["id"]
    problem(upload("a", title="Another"), 409)
    assert Dataset.objects.count() == 1
    ok(upload(""), 201)
    assert Dataset.objects.count() == 2


def test_a_corrected_file_of_the_same_name_and_size_is_not_taken_for_a_resend(provider):
    def add(first_age):
        file = factories.csv_file(f"age,plan\n{first_age},basic\n" + "40,plus\n" * 300)
        return send(api, f"datasets/{listed.pk}/versions/", "a", file=file, mode="replace")

    api, listed = Api(provider), factories.dataset(provider)
    ok(add(81), 201)
    assert "different request" in problem(add(18), 409)["detail"]


def test_a_version_that_is_sent_again_with_its_key_is_added_once(provider):
    def add(key):
        return ok(
            send(api, f"datasets/{listed.pk}/versions/", key, file=factories.csv_file(seed=1), mode="replace"), 201
        )

    api, listed = Api(provider), factories.dataset(provider)
    assert add("a")["id"] == add("a")["id"] != add("")["id"]
    assert listed.uploads.count() == 3


@pytest.fixture(params=["data set", "version"])
def upload(request, provider):
    api, listed = Api(provider), factories.dataset(provider)
    path, fields = {
        "data set": ("datasets/", {"title": "Customers", "epsilon_cap": 4}),
        "version": (f"datasets/{listed.pk}/versions/", {"mode": "replace"}),
    }[request.param]
    return lambda key: send(api, path, key, file=factories.csv_file(seed=1), fresh_budget=True, **fields)


def once_the_file_is_stored(monkeypatch, happen):
    """Only in the next upload, which has then committed nothing."""
    fingerprint = sources.fingerprint

    def interrupted(upload):
        monkeypatch.setattr(sources, "fingerprint", fingerprint)
        happen(upload)
        return fingerprint(upload)

    monkeypatch.setattr(sources, "fingerprint", interrupted)


def test_an_upload_that_broke_off_can_be_sent_again_with_its_key(upload, monkeypatch):
    class Killed(BaseException):
        pass

    def die(_):
        raise Killed

    before = Upload.objects.count()
    once_the_file_is_stored(monkeypatch, die)
    with pytest.raises(Killed):
        upload("a")
    assert ok(upload("a"), 201)["id"] == ok(upload("a"), 201)["id"]
    assert Upload.objects.count() == before + 1


@pytest.mark.parametrize(("key", "made"), [("a", 1), ("", 2)], ids=["with a key", "twin with none"])
def test_a_resend_that_overtakes_its_upload_leaves_one_file(upload, monkeypatch, key, made):
    before, overtaken = Upload.objects.count(), {}
    once_the_file_is_stored(monkeypatch, lambda first: overtaken.update(pk=first.pk, by=ok(upload(key), 201)))
    assert len({ok(upload(key), 201)["id"], overtaken["by"]["id"]}) == made
    assert Upload.objects.count() == before + made
    left = [file for folder in raw.folders_of(overtaken["pk"]) for file in storage.files_in(folder)]
    assert len(left) == made - 1
