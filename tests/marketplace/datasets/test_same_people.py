"""The same people on a second ledger, and erased people in a later file."""

import io
import random
import uuid

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from marketplace.care import erasure
from marketplace.datasets import drafts, erased, same_people, services, versions
from marketplace.datasets.models import Fingerprint
from marketplace.jobs.models import Job
from marketplace.operations.verification import verify
from tests.marketplace.api.calls import Api, ok
from tests.support import factories as make
from tests.support.shops import NAMES, NO_PERSON, SCHEMA, listed, sales, saved, sent, shuffled, stored, worked


def email(row):
    return f"{uuid.uuid5(uuid.NAMESPACE_OID, str(row['customer'])).hex[:6]}@example.org"


def only(*names, person="customer"):
    fields = [field for field in SCHEMA["fields"] if field["name"] in names]
    return {"fields": fields} | ({"privacy": {"person": person}} if person in names else {})


def parquet(rows):
    pq.write_table(pa.Table.from_pylist(rows), content := io.BytesIO())
    return make.SimpleUploadedFile("sales.parquet", content.getvalue())


def is_asked(provider, file, schema=SCHEMA):
    dataset = make.dataset(provider, file, schema=schema, fresh_budget=False)
    first = dataset.uploads.get()
    assert (dataset.status, dataset.ledger.spent_units > 0) in [("listed", True), ("failed", False)]
    assert bool(first.same_people) == (dataset.status == "failed"), first.error
    return dataset.status == "failed"


def test_the_same_people_are_recognised_however_their_file_is_saved(provider):
    listed(provider)
    renamed = [{f"{name} 2": value for name, value in row.items()} for row in sales()]
    fields = [field | {"name": f"{field['name']} 2"} for field in SCHEMA["fields"]]
    assert is_asked(provider, saved(shuffled(sales()), NAMES[::-1], delimiter=";", quoting=1))
    assert is_asked(provider, parquet(sales()))
    assert is_asked(provider, saved(renamed), {"fields": fields, "privacy": {"person": "customer 2"}})
    assert is_asked(provider, saved(sales(people=range(50, 90))))
    assert is_asked(provider, saved(sales(people=range(1, 3000))))
    assert is_asked(provider, saved(sales(2)))  # other rows, with the same traits
    assert is_asked(provider, saved(sales(2), ["customer", "born"]), only("customer", "born"))
    assert is_asked(provider, saved(sales(customer=lambda row: row["customer"] + 5000)))
    assert is_asked(provider, saved(sales(each=1), NAMES[1:]), NO_PERSON)
    assert is_asked(provider, saved(sales(each=1), ["day", "amount"]), only("day", "amount"))


def test_other_people_with_the_same_running_ids_or_common_rows_are_not(provider):
    for town in range(3):
        assert not is_asked(provider, saved(sales(town=town)))
        rows = sales(town=town + 10, people=range(1, 1000), each=1)
        assert not is_asked(provider, saved(rows, ["customer", "sex", "shop"]), only("customer", "sex", "shop"))
        rows = sales(town=town + 20, people=range(1, 1000), each=1)
        assert not is_asked(provider, saved(rows, ["sex", "born", "shop"]), only("sex", "born", "shop"))


@pytest.mark.parametrize(
    ("spell", "is_distinctive"),
    [
        (email, True),
        (lambda row: uuid.uuid5(uuid.NAMESPACE_OID, str(row["customer"])), True),
        (lambda row: random.Random(row["customer"]).randrange(10**9), True),
        (lambda row: 2024_000_000 + row["customer"], False),
        (lambda row: f"PATIENT-{row['customer']:08}", False),
    ],
    ids=["e-mail", "uuid", "long number", "long counter", "padded counter"],
)
def test_only_distinctive_ids_are_evidence_by_themselves(provider, spell, is_distinctive):
    listed(provider, sales(customer=spell))
    assert is_asked(provider, saved(sales(2, town=1, customer=spell))) == is_distinctive


def test_many_partitions_and_empty_ones_and_empty_columns_change_nothing(provider, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 100)
    monkeypatch.setattr("mechanisms.ingest.likeness.people_sample._ROWS_READ", 300)
    listed(provider, sales(shop=""))
    assert is_asked(provider, saved(sales(people=range(100, 400))))
    heavy = listed(provider, sales(people=[1, 2], town=1, each=300, shop=""))
    assert sent(provider, heavy, sales(2, [1, 2], town=1, each=300, shop="")).status == "listed"


def test_another_organisations_people_are_never_compared(provider):
    listed(make.provider())
    assert not is_asked(provider, saved(shuffled(sales())))


def test_over_rest_a_refused_data_set_moves_to_the_other_ledger_or_gets_a_fresh_budget(provider):
    first, api = listed(provider), Api(provider)
    for month, choice in ((1, {"ledger": str(first.ledger_id)}), (2, {"fresh_budget": True})):
        second = listed(provider, shuffled(sales(month)))
        assert api.read(f"datasets/{second.pk}/draft/")["same_people"] == str(first.ledger_id)
        ok(api.post(f"datasets/{second.pk}/confirm/", {"schema": SCHEMA} | choice))
        make.run_jobs()
        second.refresh_from_db()
        assert (second.status, second.ledger == first.ledger) == ("listed", "ledger" in choice)
    assert sent(provider, second, sales(1, each=1)).status == "listed"  # the choice is not asked for again
    assert verify() == []


def test_a_version_does_not_take_people_to_a_second_ledger_unasked(provider):
    listed(provider, sales(customer=email))
    upload = sent(provider, listed(provider, sales(town=1)), sales(2, customer=email), accept=True)
    assert [concern.kind for concern in upload.concerns] == ["same_people"]
    versions.resume(provider, upload, fresh_budget=True)
    assert worked(upload).status == "listed"


@pytest.mark.parametrize("looks_again", [True, False])
def test_of_two_uploads_at_once_one_sees_the_other(provider, monkeypatch, looks_again):
    """The second runs whole while the first compares. Without a second look, both get a budget."""
    given = {"title": "Sales", "epsilon_cap": 4}
    first = services.upload(provider, saved(sales(each=1)), schema=SCHEMA, **given)
    second = services.upload(provider, saved(sales(each=1), ["day", "amount"]), schema=only("day", "amount"), **given)
    matches, waiting = same_people._matches, [Job.objects.get(subject=second.uploads.get().pk)]

    def overtaken(*arguments):
        if waiting:
            make.run_once(waiting.pop())
            if not looks_again:
                monkeypatch.setattr(same_people, "_claims", lambda upload: [])
        return matches(*arguments)

    monkeypatch.setattr(same_people, "_matches", overtaken)
    make.run_jobs()
    for dataset in (first, second):
        dataset.refresh_from_db()
    assert (first.status, second.status) == ("failed" if looks_again else "listed", "listed")


@pytest.mark.parametrize("spell", [email, lambda row: row["customer"]], ids=["by ids", "by rows"])
@pytest.mark.parametrize("was_sketched", [True, False])
def test_people_are_still_recognised_once_all_their_rows_are_erased(provider, spell, was_sketched):
    dataset = listed(provider, sales(customer=spell))
    if not was_sketched:
        Fingerprint.objects.update(sketch=None, sample=None)
    erasure.erase_everything(provider, dataset)
    make.run_jobs()
    assert is_asked(provider, saved(shuffled(sales(people=range(100, 260), customer=spell)), NAMES[::-1]))
    assert not is_asked(provider, saved(sales(people=range(300, 500), town=1, customer=spell)))


def test_an_erasure_leaves_two_sketches_at_most_which_know_the_people_of_every_version(provider):
    dataset = listed(provider, sales(each=1, customer=email))
    for first in (300, 600):
        sent(provider, dataset, sales(people=range(first, first + 200), each=1, customer=email), "replace", accept=True)
    erasure.erase_everything(provider, dataset)
    make.run_jobs()
    assert Fingerprint.objects.filter(sketch__isnull=False).count() == 2
    assert is_asked(provider, saved(sales(2, range(300, 500), customer=email)))


def customers(version):
    return {row["customer"] for row in stored(version)}


def test_erased_people_stay_out_of_later_files_until_they_are_readmitted(provider):
    dataset, api = listed(provider, sales(customer=lambda row: f"C{row['customer']:03}")), Api(provider)
    erasure.erase_people(provider, dataset, ["C007", "C008", "C999"])
    again = sales(2, [7, 8, 9, 999], each=2, customer=lambda row: f"c{row['customer']}")
    upload = sent(provider, dataset, again)
    assert customers(upload.version).isdisjoint({"c7", "c8", "c999"})
    assert "left out 6 rows of 3 people whom you erased" in upload.notes[-1]
    assert customers(listed(provider, again, ledger=dataset.ledger_id).latest) == {"c9"}
    assert "Everyone in this file" in listed(provider, again[:2], ledger=dataset.ledger_id).uploads.get().error

    assert ok(api.post(f"datasets/{dataset.pk}/readmit/", {"people": ["C07", "C9"]})) == {"people_readmitted": 1}
    assert customers(sent(provider, dataset, again, only_new=True).version) & {"c7", "c8"} == {"c7"}
    erasure.erase_people(provider, dataset, ["C7"])
    assert "c7" not in customers(sent(provider, dataset, again, only_new=True).version)


def test_erased_people_stay_out_of_a_second_budget_but_others_with_their_numbers_do_not(provider):
    erasure.erase_people(provider, dataset := listed(provider), ["7"])
    make.run_jobs()
    assert "7" not in customers(listed(provider, sales(2), fresh_budget=True).latest)
    assert "7" in customers(listed(provider, sales(town=1), fresh_budget=True).latest)
    assert len(erased.digests(dataset.ledger_id)) == 1


def test_a_draft_that_shares_the_ledger_takes_on_its_erasures(provider):
    erasure.erase_people(provider, first := listed(provider), ["7"])
    second = listed(provider, shuffled(sales()))
    drafts.confirm(provider, second, SCHEMA, ledger=first.ledger_id)
    assert len(customers(worked(second.uploads.get()).version)) == 199
