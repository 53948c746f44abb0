import pytest
from django.core.files.storage import default_storage

from marketplace.core.errors import Conflict, Forbidden
from marketplace.datasets import drafts, queries, services
from marketplace.datasets.models import Dataset, Upload
from marketplace.ledger.models import Ledger
from marketplace.ledger.queries import visible_ledgers
from marketplace.operations.verification import verify
from mechanisms.errors import InputError
from tests.support import factories as make


def test_a_draft_is_reviewed_for_free_and_is_its_providers_alone(admin, provider, buyer):
    draft = make.dataset(provider, schema=None)
    drafts.review(provider, draft, make.SCHEMA)
    make.run_jobs()
    first = queries.first_upload(provider, draft)
    assert [field["name"] for field in first.proposal["schema"]["fields"]] == ["age", "plan"]
    assert (first.profile["people"], Ledger.objects.get().spent_units) == (300, 0)
    for other in (admin, buyer, make.provider()):
        assert not [*queries.visible_datasets(other), *queries.visible_uploads(other), *visible_ledgers(other)]
        with pytest.raises(Forbidden):
            drafts.confirm(other, draft, make.SCHEMA)

    drafts.confirm(provider, draft, make.SCHEMA)
    with pytest.raises(Conflict):
        drafts.confirm(provider, draft, make.SCHEMA)
    make.run_jobs()
    assert list(queries.visible_datasets(buyer)) == [draft]
    assert not default_storage.exists(first.file_key)


@pytest.mark.parametrize(
    "given",
    [
        {"epsilon_cap": 11},
        {"epsilon_cap": None},
        {"delta": 1e-3},
        {"delta": "nan"},
        {"buyer_share": "nan"},
        {"base_price": "0.001"},
        {"approval": "sometimes"},
        {"title": " "},
        {"ledger": "none"},
        {"schema": "{"},
        {"schema": {"fields": [{"name": "height"}]}},
        {"schema": {"fields": [{"name": "plan"}]}, "delta": 0},
    ],
)
def test_a_bad_upload_leaves_nothing_behind(provider, given, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    with pytest.raises(InputError):
        make.dataset(provider, **given)
    assert not [*Dataset.objects.all(), *Ledger.objects.all(), *tmp_path.glob("*/*")]


def test_a_failed_ingest_spends_nothing_and_can_be_discarded(provider):
    dataset = services.upload(provider, make.csv_file(), title="Customers", schema=make.SCHEMA, epsilon_cap=4)
    key = Upload.objects.get().file_key
    default_storage.delete(key)
    default_storage.save(key, make.csv_file("age,plan\n"))
    make.run_jobs()
    dataset.refresh_from_db()
    assert (dataset.status, dataset.ledger.spent_units, dataset.ledger.held_units) == ("failed", 0, 0)
    assert queries.first_upload(provider, dataset).error
    assert [entry.kind for entry in dataset.ledger.entries.all()] == ["cap"]  # not even a hold that buyers could see
    drafts.discard(provider, dataset)
    assert (Dataset.objects.count(), verify()) == (0, [])


def test_a_listing_with_no_column_left_keeps_its_charge_and_can_be_corrected(provider):
    dataset = make.unlucky_dataset(provider, make.csv_file(rows=3000))
    spent = dataset.ledger.spent_units
    assert (dataset.status, spent > 0) == ("failed", True)
    drafts.confirm(provider, dataset, make.SCHEMA)
    make.run_jobs()
    dataset.refresh_from_db()
    assert (dataset.status, dataset.ledger.spent_units > spent, verify()) == ("listed", True, [])


def test_only_an_organisations_own_ledger_can_be_shared(db):
    with pytest.raises(InputError, match="no such ledger"):
        make.dataset(ledger=make.dataset().ledger_id)


def test_versions_are_free_and_made_in_order_each_from_the_last(provider, buyer):
    dataset = make.dataset(provider)
    spent = dataset.ledger.spent_units
    for rows, mode in [(10, "append"), (20, "replace"), (30, "append"), (40, "append")]:
        last = services.add_version(provider, dataset, make.csv_file(rows=rows, seed=rows), mode, accept=True)
    make.run_jobs()
    last.refresh_from_db()
    dataset.refresh_from_db()
    assert (last.version, dataset.latest.number, dataset.ledger.spent_units) == (dataset.latest, 5, spent)
    assert any("last version's 50 rows" in note for note in last.notes)
    assert make.release(buyer, dataset, version=2).manifest["version"] == 2


def test_a_version_may_extend_the_period(provider):
    period = {"minimum": "2024-01-01", "maximum": "2024-01-31"}
    schema = {"fields": [{"name": "day", "type": "date", "constraints": period}]}
    dataset = make.dataset(provider, make.csv_file("day\n2024-01-05\n"), schema=schema)
    services.add_version(provider, dataset, make.csv_file("day\n2024-02-05\n"), "append", "2024-02-29")
    make.run_jobs()
    ends = [version.schema["day"].constraints.maximum for version in dataset.versions.all()]
    assert ends == ["2024-02-29", "2024-01-31"]


def test_rows_with_no_person_column_are_not_appended_twice(provider):
    dataset = make.dataset(provider)
    services.add_version(provider, dataset, make.csv_file(rows=10), "append")
    for rows in (300, 10):
        with pytest.raises(InputError, match="count twice"):
            services.add_version(provider, dataset, make.csv_file(rows=rows), "append")
    services.add_version(provider, dataset, make.csv_file(rows=10), "replace", accept=True)
    make.run_jobs()
    services.add_version(provider, dataset, make.csv_file(rows=300), "append", accept=True)
    make.run_jobs()
    assert dataset.versions.count() == 4
