"""A buyer builds a question from menus and tick boxes, with no script and no syntax, and reads it back as words."""

import re
from html import unescape

import pytest

from marketplace.orders.models import Order
from marketplace.orders.option_words import options_in_words
from marketplace.portal.forms.orders import OptionsForm
from mechanisms.products.statistics.options import StatisticsOptions
from mechanisms.schema.model import Schema
from tests.marketplace.accounts.steps import with_address
from tests.marketplace.portal.pages import as_shown, signed_in, small_table, url
from tests.support import factories

TOWNS = [f"Town {number}" for number in range(1, 13)]
SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "town", "constraints": {"enum": TOWNS}},
        {"name": "plan", "constraints": {"enum": ["basic", "plus"]}},
        {"name": "income", "type": "number", "constraints": {"minimum": 0, "maximum": 200_000}},
        {"name": "joined", "type": "date", "constraints": {"minimum": "2023-01-01", "maximum": "2023-12-31"}},
    ]
}
FILTER = {
    **{"where-1-choice": "town", "where-1-values-2": ["Town 1", "Town 2"], "where-1-missing-2": "on"},
    **{"where-2-choice": "", "where-3-choice": "income", "where-3-minimum-4": "20 000,50"},
}
WHERE = {"town": ["Town 1", "Town 2", None], "income": {"minimum": 20_000.5}}
WHERE_IN_WORDS = ["town is Town 1, Town 2 or missing", "income is at least 20000.5"]
QUESTIONS = {
    "statistics": (
        {"measures-1-choice": "people", "measures-2-choice": "p90", "measures-2-column": "income"}
        | {"by-1-choice": "joined", "by-1-unit-of-time": "quarter", "by-2-choice": "age", "by-2-width-of-a-range": 20},
        {"measures": ["people", "p90:income"], "by": ["joined:quarter", "age:20"]},
        ["measures: number of people, 90th percentile of income", "by: quarter of joined, age in ranges of 20"],
    ),
    "regression": (
        {"label": "plan", "features": ["age", "income"]},
        {"label": "plan", "features": ["age", "income"]},
        ["label: plan", "features: age, income"],
    ),
}


def listed(by=None, **terms):
    return factories.dataset(by, factories.csv_file(small_table()), schema=SCHEMA, **terms)


def form_for(sent, schema=SCHEMA):
    return OptionsForm(StatisticsOptions, Schema.parse(schema), data=sent)


@pytest.mark.parametrize("is_joint", [False, True])
@pytest.mark.parametrize("product", QUESTIONS)
def test_a_question_survives_checkout_and_reads_as_words_everywhere(
    product, is_joint, buyer, provider, mailoutbox, django_capture_on_commit_callbacks
):
    sent, options, words = QUESTIONS[product]
    dataset, client = listed(with_address(provider), approval="manual"), signed_in(buyer)
    others = {"others": listed().pk} if is_joint else {}
    quoted = client.get(
        url("join" if is_joint else "buy", dataset.pk, product), sent | FILTER | others | {"epsilon": 1}
    )
    assert re.findall(r'<textarea[^>]* name="([^"]+)"', quoted.text) == ["purpose"]
    action = unescape(re.search(r'action="([^"]+\?[^"]+)"', quoted.text)[1])
    unaccepted = client.post(action, as_shown(quoted.context["accept"]))
    assert unaccepted.context["quote"].options == options | {"where": WHERE}
    with django_capture_on_commit_callbacks(execute=True):
        placed = client.post(action, as_shown(quoted.context["accept"]) | {"accept": "on"}, follow=True)
    sale = Order.objects.get(dataset=dataset, budget_hold__isnull=False)
    assert sale.options == options | {"where": WHERE}
    approval = signed_in(provider).get(url("order", sale.pk))
    for text in (quoted.text, placed.text, approval.text, mailoutbox[0].body):
        assert all(phrase in text for phrase in [*words, *WHERE_IN_WORDS])


def test_a_choice_brings_its_own_controls_and_another_row(buyer):
    address, client = url("buy", listed().pk, "statistics"), signed_in(buyer)

    def controls(**sent):
        page = client.get(address, {"epsilon": 1} | {f"{name}-1-choice": value for name, value in sent.items()})
        return set(re.findall(r'name="((?:by|where)-[^"]+)"', page.text)) - {"by-1-choice", "where-1-choice"}

    assert controls() == set()
    assert controls(by="plan") == {"by-2-choice"}
    assert controls(by="joined") == {"by-2-choice", "by-1-unit-of-time"}
    assert controls(where="age") == {"where-2-choice", "where-1-minimum-1", "where-1-maximum-1", "where-1-missing-1"}


def test_a_link_may_name_the_entries(buyer):
    entries = {"by": ["joined:month", "plan"], "measures": ["sum:age"]}
    page = signed_in(buyer).get(url("buy", listed().pk, "statistics"), entries | {"epsilon": 1})
    assert page.context["quote"].options == entries | {"where": {}}
    assert '<option value="month" selected>' in page.text


@pytest.mark.parametrize(
    ("kind", "typed", "read"),
    [
        ("integer", "1,250", 1250),
        ("number", "12,5", 12.5),
        ("date", "31/01/2023", "2023-01-31"),
        ("date", "5 March 2023", "2023-03-05"),
        ("date", "March 2023", "2023-03"),
        ("date", "2023", "2023"),
        ("datetime", "31.01.2023", "2023-01-31"),
        ("datetime", "2023-01-31 00:00", "2023-01-31T00:00:00"),
        ("yearmonth", "03/2023", "2023-03"),
        ("time", "6:30 pm", "18:30:00"),
    ],
)
def test_numbers_and_dates_are_read_as_people_type_them(kind, typed, read):
    form = form_for({"where-1-choice": "x", "where-1-maximum-1": typed}, {"fields": [{"name": "x", "type": kind}]})
    assert form.is_valid(), form.errors
    assert form.options["where"] == {"x": {"maximum": read}}


@pytest.mark.parametrize(
    ("sent", "where"),
    [
        ({"choice": "plan", "values-3": ["basic"], "keep-3": "rest"}, {"plan": ["plus", "other", None]}),
        ({"choice": "plan", "missing-3": "on", "keep-3": "rest"}, {"plan": ["basic", "plus", "other"]}),
        ({"choice": "age", "missing-1": "on"}, {"age": None}),
        ({"choice": "income", "minimum-4": "0", "maximum-1": "30"}, {"income": {"minimum": 0}}),
    ],
)
def test_a_filter_takes_all_but_some_values_or_missing_and_nothing_typed_for_another_column(sent, where):
    form = form_for({f"where-1-{name}": value for name, value in sent.items()})
    assert form.is_valid(), form.errors
    assert form.options["where"] == where


def test_each_refusal_stands_beside_its_control_once(buyer):
    address, client = url("buy", listed().pk, "statistics"), signed_in(buyer)
    age, both_ages = {"where-1-choice": "age"}, {"where-1-minimum-1": 30, "where-2-minimum-1": 40}
    for sent, control, words in [
        ({"measures-1-choice": "sum"}, "measures-1-column", "Choose one"),
        ({"by-1-choice": "age", "by-1-width-of-a-range": "2.5"}, "by-1-width-of-a-range", "whole number"),
        ({"by-1-choice": "age", "by-2-choice": "age"}, "by", "each column once"),
        ({"by-1-choice": "income", "by-1-width-of-a-range": "0.01"}, "by", "groups"),
        ({"by-1-choice": "nothing"}, "by-1-choice", "valid choice"),
        ({"where-1-choice": "nothing"}, "where-1-choice", "valid choice"),
        ({"where-1-choice": "town"}, "where-1-choice", "Tick at least one"),
        ({"where-1-choice": "town", "where-1-values-2": "Ely"}, "where-1-values-2", "valid choice"),
        ({"where-1-choice": "joined", "where-1-minimum-5": "03/04/2023"}, "where-1-minimum-5", "two ways"),
        (age, "where-1-choice", "Give a minimum"),
        (age | {"where-1-minimum-1": "old"}, "where-1-minimum-1", "not a plain number"),
        (age | {"where-1-minimum-1": "1e999"}, "where-1-choice", "takes values such as"),
        (age | {"where-1-minimum-1": 95}, "where-1-choice", "runs from 18 to 90"),
        (age | {"where-1-minimum-1": 50, "where-1-maximum-1": 40}, "where-1-choice", "above its maximum"),
        (age | {"where-1-minimum-1": 50, "where-1-missing-1": "on"}, "where-1-choice", "not both"),
        (age | {"where-2-choice": "age"} | both_ages, "where", "chosen twice"),
    ]:
        page = client.get(address, sent | {"epsilon": 1}).text
        [(beside, refusal)] = re.findall(r'class="wrong" id="id_(.+?)_error">(.*?)<', page)
        assert (beside, words in refusal) == (control, True), refusal
        assert "Place the order" not in page


def test_a_wide_table_offers_only_the_chosen_columns_categories():
    values = [f"value {number}" for number in range(2_000)]
    fields = [{"name": f"c{at}", "constraints": {"enum": values[: 2_000 if at < 3 else 2]}} for at in range(500)]
    form = form_for({"where-1-choice": "c1", "where-1-values-2": ["value 1999"]}, {"fields": fields})
    assert form.is_valid()
    drawn = "".join(str(control) for name in form.fields for row in form.fields[name].rows for control in row)
    assert drawn.count('value="value 1999"') == 1


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": [], "where": {}}, ""),
        ({"by": ["age:18/65", "at:hour-of-day", "a:b"]}, "by: age split at 18 and 65, hour of day of at, a:b"),
        ({"measures": ["p01:x", "p12:x"]}, "measures: 1st percentile of x, 12th percentile of x"),
        ({"where": {"a": None, "b": True}}, "where: a is missing, and b is true"),
        ({"where": {"a": {"minimum": 0, "maximum": 9}}}, "where: a is from 0 to 9"),
        ({"where": {"a": {"minimum": None, "maximum": 0}, "b": "x\ny"}}, "where: a is at most 0, and b is x\\ny"),
        ({"where": {"a": [*range(99)]}}, f"where: a is {', '.join(map(str, range(12)))} or one of 87 more"),
    ],
)
def test_what_a_program_ordered_reads_as_words_too(options, words):
    assert options_in_words(options, "statistics") == words
