"""Which rows fall in which group, and which questions are refused."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Terms
from mechanisms.products.shared.columns import ladder
from mechanisms.products.statistics.product import STATISTICS
from mechanisms.schema.model import Schema
from tests.support.questions import FIELDS, bought, mapper_of, purchases, schema_of

MORE = [
    {"name": "at", "type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-03T23:59:59"}},
    {"name": "stars", "type": "integer", "constraints": {"enum": [1, 2, 5]}},
    {"name": "low", "constraints": {"enum": ["=1+1", "b"]}},
    {"name": "a:b", "type": "number", "constraints": {"minimum": 0, "maximum": 1}},
]
SCHEMA = schema_of([*FIELDS, *MORE], person="who")
ROWS = purchases(3_000).assign(
    at=lambda rows: 1_704_067_200.0 + rows.index * 80,
    stars=["1", "2", "5"] * 1_000,
    low=["=1+1", "b"] * 1_500,
    **{"a:b": lambda rows: rows.index % 11 / 10},
)
DAYS, TIMES = pd.to_datetime(ROWS.day, unit="D").dt, pd.to_datetime(ROWS["at"], unit="s").dt


def sharp(**options):
    """At so high an ε, a count is exact."""
    return bought(STATISTICS, mapper_of(ROWS, SCHEMA), options, epsilon=1_000, delta=0)["statistics"]


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("day:month", DAYS.strftime("%Y-%m")),
        ("day", DAYS.strftime("%Y-%m")),
        ("day:year", DAYS.strftime("%Y")),
        ("day:quarter", "2024-Q" + DAYS.quarter.astype(str)),
        ("day:week", DAYS.to_period("W").dt.start_time.dt.strftime("%Y-%m-%d")),
        ("day:weekday", DAYS.day_name()),
        ("at:weekday", TIMES.day_name()),
        ("at:hour", TIMES.strftime("%Y-%m-%dT%H:00")),
        ("at:hour-of-day", TIMES.strftime("%H:00")),
        ("age", ROWS.age.map(lambda age: f"{age // 10 * 10:.0f} to {age // 10 * 10 + 9:.0f}")),
        ("age:30/65", pd.cut(ROWS.age, [0, 29, 64, 99], labels=["under 30", "30 to 64", "65 and over"])),
        ("a:b:0.5", pd.cut(ROWS["a:b"], [-1, 0.45, 1], labels=["0 to under 0.5", "0.5 to 1"])),
        ("stars", ROWS.stars),
        ("low", ROWS.low.replace("=1+1", "'=1+1")),
    ],
)
def test_rows_fall_in_the_groups_that_pandas_puts_them_in(by, groups):
    lines = sharp(by=[by]).query("estimate > 0")
    assert dict(zip(lines.iloc[:, 0].astype(str), lines.estimate, strict=True)) == groups.value_counts().to_dict()
    assert list(lines)[1:] == ["measure", "estimate", "low", "high"]


@pytest.mark.parametrize(
    ("where", "kept"),
    [
        ({"town": ["Ely", "Wye"], "age": {"maximum": 30}}, ROWS.town.isin(["Ely", "Wye"]) & (ROWS.age <= 30)),
        ({"member": True}, ROWS.member == "true"),
        ({"age": [20, 30.0, "40", None]}, ROWS.age.isin([20, 30, 40])),
        ({"town": None}, ROWS.town.isna()),
        ({"stars": {"minimum": 2}}, ROWS.stars != "1"),
        ({"stars": [5.0, 1]}, ROWS.stars != "2"),
        ({"day": "2024-02"}, DAYS.month == 2),
        ({"day": {"minimum": "2024-03-01", "maximum": "2024-04"}}, DAYS.month.isin([3, 4])),
        ({"at": {"maximum": "2024-01-02"}}, TIMES.day <= 2),
        ('{"spend": {"minimum": 20.5}}', ROWS.spend >= 20.5),
    ],
)
def test_a_filter_keeps_the_rows_that_it_names(where, kept):
    assert sharp(where=where).estimate.tolist() == [kept.sum()]


def test_a_filter_leaves_out_the_groups_that_it_empties():
    lines = sharp(by=["town", "day:month"], where={"town": "Rye", "day": {"minimum": "2024-11"}})
    assert lines[["town", "day"]].to_numpy().tolist() == [["Rye", "2024-11"], ["Rye", "2024-12"]]


def test_true_counts_as_one_and_a_listed_number_as_itself():
    found = sharp(measures=["mean:member", "sum:stars", "median:stars"]).estimate.tolist()
    assert found == pytest.approx([(ROWS.member == "true").mean(), 8_000, 2], rel=1e-3)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"by": ["tonw"]}, 'by: This data set has no column "tonw"'),
        ({"by": ["who"]}, "identifies people"),
        ({"by": ["town:month"]}, "has categories"),
        ({"by": ["day:hour"]}, "Choose year, quarter"),
        ({"by": ["age:0"]}, "takes a width"),
        ({"by": ["age:nan"]}, "takes a width"),
        ({"by": ["spend:1e-9"]}, "more than 10,000 groups"),
        ({"by": ["spend:1e-320"], "where": {"spend": 5}}, "more than 10,000 groups"),
        ({"by": ["day:day", "age:1"]}, "the limit is 10,000"),
        ({"by": ["day:year", "day:month"]}, "each column once"),
        ({"by": ["town", "age", "day", "member", "stars"]}, "at most 4"),
        ({"measures": ["sum:town"]}, "does not hold numbers"),
        ({"measures": ["max:age"]}, "is not a measure"),
        ({"measures": ["p100:age"]}, "is not a measure"),
        ({"measures": []}, "at least 1"),
        ({"where": {"town": "ely"}}, 'where: "town" has no value "ely". Its values are Ely, Rye'),
        ({"where": {"town": {"minimum": "A"}}}, "Give a list"),
        ({"where": {"town": []}}, "from 1 to"),
        ({"where": {"age": 500}}, "runs from 18 to 90"),
        ({"where": {"age": "old"}}, "takes values such as 12"),
        ({"where": {"age": {"minimum": 50, "maximum": 40}}}, "above its maximum"),
        ({"where": {"age": {"min": 50}}}, "a minimum, a maximum or both"),
        ({"where": {"day": "2024-13"}}, "such as 2025-01-31"),
        ({"where": "age > 5"}, "as JSON"),
    ],
)
def test_a_bad_question_is_refused_by_the_public_schema(options, cause):
    with pytest.raises(InputError, match=cause):
        STATISTICS.parse_options(options, SCHEMA)


def test_the_quote_gives_a_counts_margin():
    options, schema = {"by": ["age:1"]}, schema_of()
    quote = STATISTICS.expected_error(
        schema, Terms().cost(Decimal(1)), 8_000, STATISTICS.parse_options(options, schema)
    )
    lines = bought(STATISTICS, mapper_of(purchases(), schema), options)["statistics"]
    assert ((lines.high - lines.low) / 2 / lines.estimate).median() == pytest.approx(quote.value, rel=0.1)


def test_the_quote_allows_for_a_column_that_was_found_to_span_many_powers_of_ten():
    rng, options = np.random.default_rng(0), {"by": ["town"], "measures": ["mean:pay"]}
    pay = np.where(rng.random(20_000) < 0.4, np.nan, rng.lognormal(9, 1.2, 20_000))
    fields = [
        {"name": "town", "constraints": {"enum": list("abcde")}},
        {"name": "pay", "type": "number", "constraints": {"minimum": 100, "maximum": 220_000}},
    ]
    found = Schema.parse({"fields": fields}).declaring(["town"])
    rows = mapper_of(pd.DataFrame({"town": rng.choice(list("abcde"), len(pay)), "pay": pay}), found)
    lines = bought(STATISTICS, rows, options)["statistics"]
    reached = ((lines.high - lines.low) / 2 / lines.estimate).median()
    with_skew, without = (
        STATISTICS.expected_error(schema, Terms().cost(Decimal(1)), len(pay), STATISTICS.parse_options(options, schema))
        for schema in (found, found.declaring(["pay"]))
    )
    assert 0.5 < reached / with_skew.value < 2 < reached / without.value


def test_a_measures_padding_and_a_carriage_return_split_no_line():
    schema = schema_of([{"name": "town", "constraints": {"enum": ["E\rly", "Rye"]}}])
    lines = bought(STATISTICS, mapper_of(ROWS, schema), {"by": ["town"], "measures": [" rows\r", "rows"]})["statistics"]
    assert lines[["town", "measure"]].to_numpy().tolist() == [["E\rly", "rows"], ["Rye", "rows"], ["other", "rows"]]


def test_owners_of_a_declared_and_a_found_domain_count_on_one_ladder():
    assert ladder(schema_of(), "age").tolist() == ladder(schema_of(is_declared=False), "age").tolist()
