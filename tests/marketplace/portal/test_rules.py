import io
import json

import pandas as pd
import pytest

from marketplace.datasets.models import Dataset
from tests.marketplace.api.calls import Api
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories

HEADER = "id,age,status,start,end,rate\n"
ROWS = [
    f"P{n % 3000},{10 + n % 60},{'married' if n % 60 > 9 else 'single'},2024-03-01,2024-04-01,1.5" for n in range(6000)
]
ODD = ["P0,12,married,2024-05-01,2024-04-01,1.5", "P0,12,married,2024-05-01,,1.5", "P1,11,,2024-03-01,2024-03-01,1.5"]
YEAR = {"minimum": "2024-01-01", "maximum": "2024-12-31"}
RULES = [
    {"if": {"age": {"maximum": 16}}, "then": {"status": ["single", "ward", None]}},
    {"ordered": ["start", "end"]},
    {"if": {"status": "ward", "start": "2024-02"}, "then": {"rate": {"minimum": 1.234}, "end": None}},
]
SCHEMA = {
    "fields": [
        {"name": "id"},
        {"name": "age", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}},
        {"name": "status"},
        {"name": "start", "type": "date", "constraints": YEAR},
        {"name": "end", "type": "date", "constraints": YEAR},
        {"name": "rate", "type": "number", "constraints": {"minimum": 0, "maximum": 9}},
    ],
    "privacy": {"person": "id"},
    "history": {"order": "start", "fixed": ["age", "status"]},
    "rules": RULES,
}
BREACHES = [
    "Rule 1 (If age is at most 16, then status is single, ward or missing): "
    "2 rows break it, of the 703 to which it applies.",
    "Rule 2 (start never exceeds end): 1 row breaks it, of the 6,002 to which it applies.",
    "Rule 3 (If status is ward, and start is 2024-02, then rate is at least 1.234, and end is missing): "
    "it applies to no row. Check the spelling of its values.",
    'Column "age" is declared fixed, but it varies for 1 person. Each made-up person will have only one value.',
    'Column "status" is declared fixed, but it varies for 1 person. Each made-up person will have only one value.',
]


def stays(provider, **given):
    return factories.dataset(provider, factories.csv_file(HEADER + "\n".join(ROWS + ODD)), schema=SCHEMA, **given)


class Columns:
    """The page of a draft's columns, with what a browser holds between one press and the next."""

    def __init__(self, provider):
        self.client, self.dataset = signed_in(provider), stays(provider, review_first=True)
        self.response = self.client.get(url("columns", self.dataset.pk))

    def press(self, edit="", **typed):
        form = self.response.context["form"]
        shown = as_shown(form, *form.columns, form.history, *form.rules.parts) | {"rules": form.rules.shapes}
        self.response = self.client.post(url("columns", self.dataset.pk), shown | {"edit": edit} | typed)
        return self.response

    @property
    def saved(self):
        return self.dataset.uploads.get().schema_json


@pytest.fixture
def page(provider):
    return Columns(provider)


def test_the_form_sent_back_as_it_came_changes_neither_rules_nor_history(page):
    assert page.press().status_code == 302
    assert (page.saved["rules"], page.saved["history"]) == (RULES, SCHEMA["history"])


def test_rules_are_added_and_removed_without_losing_what_was_typed(page):
    page.press("remove 0")
    page.press("remove 2")
    page.press("implication")
    page.press("then 2", **{"rule2-if0-column": "status", "rule2-if0-values": "married\r\nwidowed"})
    assert page.saved["rules"] == RULES
    typed = {"rule2-then0-column": "age", "rule2-then0-test": "range", "rule2-then0-minimum": "16"}
    typed |= {"rule2-then1-column": "end", "rule2-then1-test": "values-or-missing", "rule2-then1-values": "2024"}
    assert page.press(**typed, **{"history-order": "", "history-fixed": []}).status_code == 302
    added = {"if": {"status": ["married", "widowed"]}, "then": {"age": {"minimum": 16}, "end": ["2024", None]}}
    assert (page.saved["rules"], page.saved["history"]) == ([RULES[1], added], {"fixed": []})


@pytest.mark.parametrize(
    ("typed", "cause"),
    [
        ({"rule0-if0-maximum": "sixteen"}, "is not a number"),
        ({"rule0-if0-maximum": ""}, "Give one end or both"),
        ({"rule0-if0-column": ""}, "Choose a column, or empty"),
        ({"rule0-then0-column": "", "rule0-then0-values": ""}, "Say what must hold"),
        ({"rule0-if0-column": "nothing"}, "Select a valid choice"),
        ({"rule2-if1-column": "status"}, "is chosen twice"),
        ({"rule1-second": "id"}, "is the person column"),
        ({"rule1-second": "age"}, "Rule 2: &quot;start&quot; has dates"),
        ({"c4-keep": ""}, "is not kept"),
        ({"rule0-then0-column": "age", "rule0-then0-values": "50"}, "never can"),
        ({"history-order": "status"}, "both order"),
    ],
)
def test_a_fault_is_named_and_the_page_keeps_what_was_typed(page, typed, cause):
    response = page.press(**typed, **{"rule2-if0-values": "foundling"})
    assert cause in response.text
    assert "foundling" in response.text
    assert page.saved["rules"] == RULES


def test_the_review_counts_the_real_rows_that_disagree(page):
    assert page.dataset.uploads.get().profile["breaches"] == BREACHES
    assert BREACHES[1] in page.client.get(url("review", page.dataset.pk)).text


def test_buyers_see_the_rules_and_only_the_provider_sees_the_counts(provider):
    dataset, buyer = stays(provider), factories.buyer()
    assert dataset.status == Dataset.Status.LISTED
    assert set(BREACHES) <= set(Api(provider).read(f"datasets/{dataset.pk}/")["notes"])
    listing, entry = signed_in(buyer).get(url("listing", dataset.pk)).text, Api(buyer).read(f"datasets/{dataset.pk}/")
    assert "If age is at most 16, then status is single, ward or missing." in listing
    assert (entry["schema"]["rules"], entry["schema"]["history"]) == (RULES, SCHEMA["history"])
    assert entry["schema"]["fields"][2]["constraints"]["enum"] == ["married", "single", "ward"]
    assert "applies" not in listing + json.dumps(entry)


def test_the_free_sample_obeys_the_rules(provider):
    rows = pd.read_csv(io.StringIO(signed_in(factories.buyer()).get(url("sample", stays(provider).pk)).text))
    assert not ((rows["age"] <= 16) & (rows["status"] == "married")).any()
    assert not (pd.to_datetime(rows["start"]) > pd.to_datetime(rows["end"])).any()
