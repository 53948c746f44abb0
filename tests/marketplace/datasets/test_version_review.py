import json
import random

import pytest
from django.core.files.storage import default_storage
from xlsxwriter import Workbook

from marketplace.care import erasure
from marketplace.core.errors import Conflict
from marketplace.datasets import services, versions
from marketplace.operations.verification import verify
from mechanisms.errors import InputError
from tests.marketplace.api.calls import Api, ok, problem
from tests.support import factories as make
from tests.support.shops import NAMES, NO_PERSON, SCHEMA, listed, sales, saved, sent, shuffled, stored, worked


def kinds(upload):
    return [concern.key for concern in upload.concerns]


def every(nth, value, column):
    return {column: lambda row: value if row["customer"] % nth == 0 else row[column]}


@pytest.fixture
def dataset(provider):
    return listed(provider)


@pytest.mark.parametrize(
    ("rows", "mode", "concern", "remedy"),
    [
        (sales(3), "append", "late:day", "period_end=2024-03-31"),
        (sales(1) + sales(3, range(1, 13), each=1), "replace", "late:day", "period_end=2024-03-31"),
        (sales(2, shop="Rye"), "append", "new_categories:shop", '{"shop": {"enum": ["Rye"]}}'),
        (sales(2, **every(15, "Rye", "shop")), "append", "new_categories:shop", '["Rye"]'),
        (sales(2, amount=lambda row: row["amount"] * 4), "append", "outside:amount", '{"maximum": 400}'),
        (sales(2, born=""), "append", "missing:born", "accept=true"),
        (sales(2, customer=lambda row: row["customer"] if row["born"] > 1995 else ""), "append", "missing:", "person"),
        (shuffled(sales(1)), "append", "held_rows:", "only_new=true"),
        (sales(1) + sales(2), "append", "held_rows:", "cumulative"),
        (sales(1)[:30] + sales(2), "append", "held_rows:", "holds 30 of"),
        (sales(1)[:3], "replace", "shrunk:", "only 3 rows of 1 person"),
        (sales(1, range(300, 500)), "replace", "other_people:", "mode=append"),
    ],
    ids=lambda given: given if isinstance(given, str) else "",
)
def test_a_wrong_version_is_held_with_its_cause_until_it_is_accepted(provider, dataset, rows, mode, concern, remedy):
    spent, upload = dataset.ledger.spent_units, sent(provider, dataset, rows, mode)
    assert (upload.status, kinds(upload), dataset.versions.count()) == ("failed", [concern], 1)
    assert remedy in upload.error
    versions.resume(provider, upload, accept=True)
    assert (worked(upload).status, upload.review, upload.error) == ("listed", None, "")
    assert (upload.dataset.ledger.spent_units, upload.file_key, verify()) == (spent, "", [])


def test_a_month_that_skips_another_is_held_until_that_one_has_come(provider):
    dataset = listed(provider, sales(1) + sales(2))
    april = sent(provider, dataset, sales(4) + sales(3, [1], each=1, day="2024-03-16"), period_end="2024-04-30")
    assert kinds(april) == ["gap:"]
    assert "Hardly any row lies from 2024-03-01 to 2024-03-31: is a file missing?" in april.error
    assert sent(provider, dataset, sales(3), period_end="2024-03-31").status == "listed"
    versions.resume(provider, april)
    assert worked(april).version.period == "2024-04-01/2024-04-30"


def test_a_month_that_comes_after_a_later_one_is_held_until_it_is_accepted(provider):
    dataset = listed(provider, sales(1) + sales(2))
    both = sent(provider, dataset, sales(4), period_end="2024-04-30", accept=True).version.period
    march = sent(provider, dataset, sales(3), period_end="2024-03-31")
    assert kinds(march) == ["early_end:"]
    assert "from 2024-03-01 to 2024-04-30. This version would have that whole period again" in march.error
    versions.resume(provider, march, accept=True)
    assert worked(march).version.period == both


def test_a_gap_is_no_news_where_rows_were_always_far_apart(provider):
    dataset = listed(provider, sales(1, day="2024-01-31") + sales(2, day="2024-02-29"))
    assert sent(provider, dataset, sales(3, day="2024-03-31"), period_end="2024-03-31").status == "listed"


def test_one_persons_odd_rows_hold_nothing_up(provider, dataset):
    odd = sales(7, [5], each=60, shop="Hermitage", amount=10**6, born="")
    assert sent(provider, dataset, sales(2) + odd + sales(1, [9])).status == "listed"


def test_what_the_last_version_had_outside_its_domains_is_no_news(provider):
    strays = every(5, "Rye", "shop") | every(4, 500, "amount") | {"born": ""}
    dataset = listed(provider, sales(1, **strays))
    assert sent(provider, dataset, sales(2, **strays)).status == "listed"


def test_dates_that_were_accepted_past_the_period_excuse_no_later_ones(provider):
    dataset = listed(provider, sales(3) + sales(2, [1]))
    assert kinds(sent(provider, dataset, sales(4))) == ["late:day"]


def test_months_run_on_as_dates_do_and_times_of_day_get_whole_hours(provider):
    month = {"name": "month", "type": "yearmonth", "constraints": {"minimum": "2024-01", "maximum": "2024-02"}}
    clock = {"name": "at", "type": "time", "constraints": {"minimum": "09:00:00", "maximum": "17:00:00"}}
    dataset = listed(provider, [{"month": "2024-01", "at": "10:00"}] * 20, {"fields": [month, clock]})
    upload = sent(provider, dataset, [{"month": "2024-04", "at": "18:20"}] * 20)
    late, outside = upload.concerns
    assert (late.period_end, outside.domain) == ("2024-04-30", {"maximum": "19:00:00"})
    versions.resume(provider, upload, period_end=late.period_end, domains={"at": outside.domain})
    assert worked(upload).status == "listed"


def test_a_rare_category_or_an_extreme_is_never_suggested(provider, dataset):
    rare = sales(2, range(300, 305), shop="Hermitage", amount=123_456)
    upload = sent(provider, dataset, sales(2, shop="Rye", amount=250) + rare)
    assert [concern.domain for concern in upload.concerns] == [{"enum": ["Rye"]}, {"maximum": 300}]


@pytest.mark.parametrize("schema", [SCHEMA, NO_PERSON], ids=["people", "rows"])
def test_only_the_new_rows_of_a_resaved_cumulative_export_are_appended(provider, schema):
    if "privacy" in schema:
        old, new = sales(1), sales(2, each=1) + sales(1, [1], each=1)  # one row comes a second time
    else:
        old, new = sales(1, each=1), sales(2, range(201, 400), each=1)
    dataset = listed(provider, old, schema)
    upload = sent(provider, dataset, saved(shuffled(old + new), NAMES[::-1], delimiter=";"))
    assert kinds(upload) == ["held_rows:"]
    versions.resume(provider, upload, only_new=True)
    assert sorted(row["amount"] for row in stored(worked(upload).version)) == sorted(r["amount"] for r in old + new)
    assert "nothing to add" in sent(provider, dataset, old, only_new=True).error


def test_ids_that_repeat_in_a_table_with_no_person_are_asked_about_once_and_never_accepted_unseen(provider):
    dataset = listed(provider, sales(1, each=1), NO_PERSON)
    upload = sent(provider, dataset, sales(2, range(201, 400)), accept=True)
    assert kinds(upload) == ["repeating_ids:"]
    versions.resume(provider, upload, accept=True)
    assert (worked(upload).status, sent(provider, dataset, sales(2, range(400, 600))).status) == ("listed", "listed")


def test_a_snapshot_whose_rows_agree_with_the_last_by_luck_goes_on_sale(provider):
    schema = SCHEMA | {"fields": SCHEMA["fields"][:4]}
    assert sent(provider, listed(provider, sales(1, each=1), schema), sales(2, each=1)).status == "listed"


def answers(seed, count):
    draw = random.Random(seed)
    return [{"age": draw.randint(30, 39), "plan": draw.choice(["basic", "plus"])} for _ in range(count)]


@pytest.mark.parametrize(
    ("rows", "is_held"),
    [
        (shuffled(answers(0, 2000)), True),
        (answers(0, 2000) + answers(1, 2000), True),
        (answers(1, 2000), False),
        (answers(1, 6000), False),
        (answers(1, 40), False),
        (sorted(answers(1, 4000), key=str), False),
    ],
    ids=["re-sorted", "cumulative", "others", "more others", "a few others", "sorted others"],
)
def test_rows_that_any_two_samples_share_count_as_held_only_if_their_counts_or_order_tell(provider, rows, is_held):
    dataset = listed(provider, answers(0, 2000), make.SCHEMA)
    assert kinds(sent(provider, dataset, rows)) == ["held_rows:"] * is_held


PLACES = {
    "fields": [
        {"name": "who"},
        {"name": "at", "type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2024-02-29T23:59:59"}},
        {"name": "lat", "type": "number", "constraints": {"minimum": 40, "maximum": 41}},
        {"name": "lon", "type": "number", "constraints": {"minimum": -75, "maximum": -74}},
    ],
    "privacy": {"person": "who"},
    "mobility": {"time": "at", "latitude": "lat", "longitude": "lon"},
}


def records(month, north=lambda number: 0):
    draw = random.Random(month)
    return [
        {"who": f"u{number % 50}", "at": f"2024-{month:02}-{1 + number % 28:02} {number % 23:02}:00:00"}
        | {"lat": round(40.1 + draw.random() * 0.8 + north(number), 5), "lon": round(-74.9 + draw.random() * 0.8, 5)}
        for number in range(500)
    ]


def test_location_records_past_the_period_or_the_box_are_not_dropped_unasked(provider):
    dataset = listed(provider, records(1), PLACES)
    upload = sent(provider, dataset, records(3, lambda number: number % 2))
    assert [(each.period_end, each.domain) for each in upload.concerns] == [("2024-03-31", {}), ("", {"maximum": 41.9})]
    versions.resume(provider, upload, period_end="2024-03-31", domains={"lat": {"maximum": 42}})
    assert len(stored(worked(upload).version)) == 1000
    assert upload.version.schema.privacy.declared == ("at", "lat", "lon")
    swapped = [row | {"lat": row["lon"], "lon": row["lat"]} for row in records(2)]
    assert "look swapped" in sent(provider, dataset, swapped).error


def test_a_box_that_always_cut_some_records_off_is_no_news(provider):
    dataset = listed(provider, records(1, lambda number: number % 5 == 0), PLACES)
    assert sent(provider, dataset, records(2, lambda number: number % 5 == 0)).status == "listed"


def test_a_version_remembers_the_last_encoding(provider):
    schema = {"fields": [{"name": "town", "constraints": {"enum": ["Liège"]}}]}
    dataset = make.dataset(provider, saved([{"town": "Liège"}], encoding="cp1252"), schema=schema, encoding="cp1252")
    upload = sent(provider, dataset, saved([{"town": "Liège"}] * 2, encoding="cp1252"))
    assert stored(upload.version) == [{"town": "Liège"}] * 3


def test_a_version_remembers_the_last_sheet_where_the_workbook_has_it(provider, tmp_path):
    def workbook(**sheets):
        with Workbook(tmp_path / "book.xlsx") as book:
            for name, age in sheets.items():
                sheet = book.add_worksheet(name)
                sheet.write_row(0, 0, ["age", "plan"])
                sheet.write_row(1, 0, [age, "plus"])
        return make.SimpleUploadedFile("book.xlsx", (tmp_path / "book.xlsx").read_bytes())

    dataset = make.dataset(provider, workbook(Notes=20, Data=30), sheet="Data")
    sent(provider, dataset, workbook(Notes=21, Data=31))
    assert sorted(row["age"] for row in stored(sent(provider, dataset, workbook(June=32)).version)) == [30, 31, 32]


def test_a_held_version_blocks_nothing_and_an_erasure_deletes_its_file(provider, dataset):
    held = sent(provider, dataset, sales(3))
    key = held.file_key
    assert (sent(provider, dataset, sales(2, each=1)).status, default_storage.exists(key)) == ("listed", True)
    erased = erasure.erase_people(provider, dataset, ["7"])
    assert (worked(held).review, worked(erased).status, held.file_key) == (None, "done", "")
    assert not default_storage.exists(key)
    with pytest.raises(Conflict):
        versions.resume(provider, held, accept=True)


def test_over_rest_a_held_version_goes_on_without_its_file(provider, dataset, buyer):
    api = Api(provider)
    made = ok(api.form(f"datasets/{dataset.pk}/versions/", file=saved(sales(3, shop="Rye")), mode="append"), 201)
    make.run_jobs()
    path = f"uploads/{made['id']}/"
    assert [each["kind"] for each in api.read(path)["review"]["concerns"]] == ["new_categories", "late"]
    for bad in ({"domains": {"shop": {"minimum": 1}}}, {"domains": []}, {"period_end": "soon"}, {"encoding": "utf-16"}):
        problem(api.post(f"{path}resume/", bad), 400)
    assert ok(api.post(f"{path}resume/", {"period_end": "2024-03-31"}))["status"] == "pending"
    make.run_jobs()
    assert (api.read(path)["status"], Api(buyer).read(f"datasets/{dataset.pk}/")["version"]) == ("failed", 1)
    ok(api.form(f"{path}resume/", domains=json.dumps({"shop": {"enum": ["Rye"]}})))
    make.run_jobs()
    fields = Api(buyer).read(f"datasets/{dataset.pk}/")["schema"]["fields"]
    assert fields[3]["constraints"]["enum"] == ["Ely", "Wells", "Rye"]
    assert fields[4]["constraints"]["maximum"] == "2024-03-31"


def test_a_held_version_can_be_discarded(provider, dataset):
    held, api = sent(provider, dataset, sales(3)), Api(provider)
    assert api.call("DELETE", f"uploads/{held.pk}/").status_code == 204
    problem(api.post(f"uploads/{held.pk}/resume/", {"accept": True}), 409)
    with pytest.raises(InputError, match="only_new"):
        services.add_version(provider, dataset, saved(sales(2)), "replace", only_new=True)
