"""The columns page: who the person is, what it keeps of a schema, and bounds as they are typed."""

import json

import pytest

from marketplace.datasets.models import Upload
from marketplace.portal.forms.schema import DomainForm, SchemaForm
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.schema.fields import Constraints, Field
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.marketplace.portal.test_drafts import draft
from tests.mechanisms.ingest.people_files import Draw, csv

FIELDS = [{"name": "member", "type": "integer"}, {"name": "card"}, {"name": "paid", "type": "number", "codes": [-9]}]


def sent(upload, **changes):
    shown = SchemaForm(upload)
    return SchemaForm(upload, data=as_shown(shown, shown.mobility, *shown.columns) | changes).schema()


def test_an_unclear_person_is_left_to_choose_with_what_each_choice_means(provider):
    d, client = Draw(), signed_in(provider)
    dataset = draft(client, csv({"sender_id": d.any(500), "<b>customer_id": d.person, "paid": d.any(9)}))
    page = client.get(url("columns", dataset.pk))
    assert page.context["form"]["person"].value() == ""
    assert "<dt>&lt;b&gt;customer_id</dt>" in page.text
    assert f"{len(set(d.person))} people in 2,400 rows" in page.text
    upload = dataset.uploads.get()
    assert {each["column"] for each in upload.advice["candidates"]} == {"sender_id", "<b>customer_id"}
    assert [field.name for field in sent(upload, person="column:sender_id").fields] == ["sender_id", "paid"]


@pytest.mark.parametrize(
    "columns",
    [
        lambda d: {"stay_id": d.stay, "client_nr": d.person, "ward_id": d.any(24)},
        lambda d: {"born": [f"{1 + at % 28}-Jan-{at % 100:02}" for at in d.row], "at": "10:30", "month": "2024-06"},
        lambda d: {"user_id": d.person, "day": "2024-06-01", "clock": "10:30:00", "place": "POINT(4.9 52.4)"},
    ],
)
def test_the_page_as_it_comes_gives_the_proposal(tmp_path, columns):
    (file := tmp_path / "file").write_text(csv(columns(Draw())))
    proposal = propose(file)
    answer = {} if proposal.suggested_person else {"person": "rows"}
    assert sent(Upload(proposal=proposal.model_dump(mode="json")), **answer) == proposal.advised()


def test_the_page_keeps_the_ids_type_and_keys_that_it_does_not_show():
    schema = {"title": "Shop", "fields": FIELDS, "privacy": {"person": "member", "listingShare": 0.2}}
    upload = Upload(schema_json=schema)
    assert json.dumps(sent(upload).to_dict(), sort_keys=True) == json.dumps(upload.schema.to_dict(), sort_keys=True)
    assert sent(upload).privacy.max_rows_per_person is None


def test_the_old_person_column_is_not_kept_when_another_is_chosen():
    schema = sent(Upload(schema_json={"fields": FIELDS, "privacy": {"person": "member"}}), person="column:card")
    assert [field.name for field in schema.fields] == ["card", "paid"]


def test_confirmed_rows_stay_confirmed_until_a_person_is_chosen():
    upload = Upload(schema_json={"fields": FIELDS, "privacy": {"eachRowIsAPerson": True}})
    assert sent(upload).privacy.each_row_is_a_person
    assert not sent(upload, person="column:card").privacy.each_row_is_a_person


@pytest.mark.parametrize(
    ("column", "typed", "bound"),
    [
        ({"type": "number", "decimalChar": ","}, "1,5", 1.5),
        ({"type": "number", "decimalChar": ","}, "1.000,50", 1000.5),
        ({"type": "number", "decimalChar": ","}, "1.000", 1000),
        ({"type": "number", "decimalChar": "."}, "1,000", 1000),
        ({"type": "number"}, "1,000", None),
        ({"type": "integer"}, "1,000", 1000),
        ({"type": "date", "format": "%d/%m/%Y"}, "03/04/2024", "2024-04-03"),
        ({"type": "date", "format": "%d.%m.%y", "latestYear": 2025}, "03.04.50", "1950-04-03"),
        ({"type": "datetime", "format": "%m/%d/%Y %H:%M"}, "03/04/2024", "2024-03-04T00:00:00"),
        ({"type": "date"}, "03/04/2024", None),
    ],
)
def test_a_bound_is_read_as_its_column_is(column, typed, bound):
    form = DomainForm(Field.model_validate({"name": "x", **column}), Constraints(), {}, data={"maximum": typed})
    assert form.is_valid()
    assert form.declared(column["type"]).get("maximum") == bound
    assert bool(form.errors) == (bound is None)


def test_a_shown_bound_is_in_the_columns_mark_and_survives_a_change_of_mark():
    paid = {"name": "paid", "type": "number", "decimalChar": ",", "constraints": {"minimum": 1.234, "maximum": 9}}
    upload = Upload(schema_json={"fields": [paid]})
    assert SchemaForm(upload).columns[0]["minimum"].value() == "1,234"
    assert sent(upload, **{"c0-decimal_char": ".", "c0-maximum": "2,000"}).limits("paid") == (1.234, 2000)
