import json
from dataclasses import replace
from datetime import date, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.errors import InputError
from mechanisms.joint.steps import Step, check_step
from mechanisms.privacy.audit import AuditError
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.contributions import PeopleByRows
from mechanisms.privacy.during import During, rows_during
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import PeriodMapper, RemoteMapper, answer_request
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import HeadCount
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.registry import PRODUCTS
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.manifest import read_manifest
from mechanisms.releases.running import Stage, fit_stages, make_release
from mechanisms.schema.periods import Period
from mechanisms.trials.examples import write_example
from mechanisms.trials.neighbours import Neighbours
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples as tables
from tests.support.noise_sources import SeededNoise
from tests.support.owners import LocalOwner, guarantee, release_jointly, stored
from tests.support.questions import FIELDS, bought, mapper_of, purchases, schema_of
from tests.support.sharing import Shelf
from tests.support.table_orders import options_for

STATISTICS, TABLE = PRODUCTS["statistics"], PRODUCTS["synthetic-table"]
MARCH = Period("day", date(2024, 3, 1), date(2024, 3, 31))
FIRST_OF_MARCH = 19_783
PERIODS = {"table": "2024-Q2", "mobility": "2024-03-09/2024-03-12"}  # the clocks go forward on the 10th


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Nobody has a row on the first day."""
    folder = tmp_path_factory.mktemp("periods")
    rows, records = tables.customers(600), traces.commuters(150)
    rows, records = rows[rows.day > "2024-01-01"], records[records.time >= "2024-03-05"]
    return {
        "table": stored(tables.saved(rows, folder / "table.csv"), tables.schema(), folder),
        "mobility": stored(tables.saved(records, folder / "traces.csv"), traces.schema(), folder),
    }


def release(product, mapper, out, **options):
    chosen = product.parse_options(options_for(product.name) | options, mapper.schema)
    make_release(product, chosen, mapper, guarantee(4), MemoryJournal(), 0, out, {}, SeededNoise())
    return out


def visits(**days):
    """Each person's days, counted from 1 March."""
    rows = [(who, FIRST_OF_MARCH + day) for who, own in days.items() for day in own]
    return pd.DataFrame(rows, columns=["who", "day"])


def test_a_person_whose_rows_straddle_the_ends_has_only_those_within_and_one_with_none_is_absent():
    schema = schema_of([FIELDS[2]], person="who")
    whole = mapper_of(visits(ann=[-1, 0, 30, 31], bob=[-9, 40, np.nan], cy=[12]), schema)
    alone = mapper_of(visits(ann=[0, 30], cy=[12]), MARCH.narrowed(schema))
    queries = [HeadCount(), PeopleByRows(), Marginal((Axis("day", (FIRST_OF_MARCH + 1.0,)),))]
    remote = RemoteMapper(schema, ["key"], lambda asked: [answer_request(asked, 0, lambda _: whole._openers[0])])
    expected = [each.tolist() for each in alone.sums(queries)]
    assert expected[0] == 2
    for mapper in (whole, remote):
        assert [each.tolist() for each in PeriodMapper(mapper, MARCH).sums(queries)] == expected


@pytest.mark.parametrize(("is_declared", "late"), [(True, 0), (False, 1)])
def test_a_row_after_the_data_s_end_waits_for_its_own_month_unless_that_end_was_found(is_declared, late):
    schema = schema_of([FIELDS[2] | {"codes": ["9999-12-31", "1900-01-01"]}], "who", is_declared)
    rows = visits(early=[-500], late=[320], still_open=[2_932_896 - FIRST_OF_MARCH], unknown=[-25_567 - FIRST_OF_MARCH])
    months = (Period.read(f"2024-{month}", schema) for month in range(1, 13))
    people = [int(PeriodMapper(mapper_of(rows, schema), month).sums([HeadCount()])[0]) for month in months]
    assert people == [1, *[0] * 10, late]


def test_a_month_s_statistics_are_those_of_its_rows():
    rows = purchases(mean_rows=4)
    options = {"measures": ["people", "sum:spend"], "period": "2024-03"}
    files = bought(STATISTICS, mapper_of(rows, schema_of(person="who")), options, epsilon=4)
    march = rows[rows.day.between(FIRST_OF_MARCH, FIRST_OF_MARCH + 30)]
    assert files["statistics"].estimate.tolist() == pytest.approx([march.who.nunique(), march.spend.sum()], rel=0.05)
    assert files["release"]["period"] == files["release"]["options"]["period"] == "2024-03-01/2024-03-31"


@pytest.mark.parametrize(("name", "kind"), [(name, kind) for name, each in PRODUCTS.items() for kind in each.takes])
def test_every_product_is_made_of_a_period_and_of_one_with_no_rows(name, kind, data, tmp_path):
    product, mapper = PRODUCTS[name], data[kind]
    options = {"where": {}} if "where" in product.options.model_fields else {}
    column = "day" if kind == "table" else "time"
    topics = set()
    for at, given in enumerate([PERIODS[kind], str(Period.whole(mapper.schema, column).first)]):
        out, period = (
            release(product, mapper, tmp_path / str(at), period=given, **options),
            Period.read(given, mapper.schema),
        )
        stated = read_manifest(out)
        assert Period.whole(stated.public_schema, column) == period
        topics.add(product.options.model_validate(stated.options).topic(stated.public_schema).model_dump_json())
        if product.compare_with_raw and not at:
            assert product.compare_with_raw(PeriodMapper(mapper, period), out).figures
    assert len(topics) == 2


@pytest.mark.parametrize(
    ("name", "kind", "column", "days"),
    [
        ("synthetic-table", "table", "day", ["2024-04-01", "2024-06-30"]),
        ("synthetic-mobility", "mobility", "time", ["2024-03-09", "2024-03-12"]),
    ],
)
@pytest.mark.parametrize("is_joint", [False, True])
def test_made_up_rows_lie_in_the_period_as_do_more_drawn_from_them(name, kind, column, days, is_joint, data, tmp_path):
    product, first, more = PRODUCTS[name], tmp_path / "first", tmp_path / "more"
    if is_joint:
        owners = [LocalOwner(data[kind], guarantee(4), SeededNoise(seed)) for seed in range(2)]
        release_jointly(product, {"period": PERIODS[kind]}, owners, first)
    else:
        release(product, data[kind], first, period=PERIODS[kind])
    derive_release(product, product.derivations[name].options(), first, 1, more, {})
    for out in (first, more):
        made = pd.read_csv(out / "data.csv")[column].astype(str).str[:10]
        assert made.between(*days).all()
        assert made.nunique() >= 4
        assert read_manifest(out).period == "/".join(days)


def test_made_up_rows_obey_a_rule_whose_premise_the_period_rules_out(tmp_path):
    rules = [{"if": {"plan": "pro"}, "then": {"day": {"minimum": "2024-07"}}}]
    mapper = stored(tables.saved(tables.customers(600), tmp_path / "table.csv"), tables.schema(rules=rules), tmp_path)
    out = release(TABLE, mapper, tmp_path / "out", period="2024-Q2")
    derive_release(TABLE, TABLE.derivations[TABLE.name].options(), out, 1, tmp_path / "more", {})
    for folder in (out, tmp_path / "more"):
        assert set(pd.read_csv(folder / "data.csv").plan) & {"basic", "pro"} == {"basic"}


def test_equal_periods_share_their_answers_and_the_whole_period_shares_with_none(data, tmp_path):
    shelf = Shelf(data["table"], people=600)
    asked = ["2024-03", ["2024-03-01", "2024-03-31"], "2024-04", None, "2020/2030"]
    plans = [shelf.order(STATISTICS, 1, tmp_path / str(at), period=period) for at, period in enumerate(asked)]
    assert [bool(plan.new) for plan in plans] == [True, False, True, True, False]


def test_a_period_does_not_plan_with_the_listing_s_head_count(data):
    counting = replace(TABLE, fit=lambda curator, schema, budget, *_: curator.people_to_plan_with(budget))
    mapper, people = data["table"], []
    for period in (None, "2024-03"):
        options = counting.parse_options({"period": period}, mapper.schema)
        stages = [Stage(guarantee(4).budget, MemoryJournal(), 0)]
        people.append(fit_stages(counting, options, mapper, stages, 600, SeededNoise()).model)
    assert people == [600, pytest.approx(97, abs=15)]


def test_a_quote_allows_for_the_people_outside_the_period():
    schema, budget = schema_of(), Terms().cost(Decimal(1))
    year, month = (STATISTICS.parse_options({"period": period}, schema) for period in ("2024", "2024-03"))
    errors = [STATISTICS.expected_error(schema, budget, 10_000, options).value for options in (year, month)]
    assert errors[1] / errors[0] == pytest.approx(366 / 31, rel=0.02)


def test_options_with_no_period_are_stored_as_they_were_and_a_derivation_takes_none():
    assert "period" not in json.loads(TABLE.parse_options({"period": ""}, schema_of()).model_dump_json())
    with pytest.raises(InputError, match="period: This is not a known name"):
        TABLE.derivations[TABLE.name].parse_options({"period": "2024-03"}, schema_of())


def audit(name, kind, folder):
    """The person's rows run through all the data's days."""
    neighbours = Neighbours(folder / "example", write_example(kind, folder / "example", declared=True), folder)
    options = neighbours.options(PRODUCTS[name], {"period": PERIODS[kind]})
    neighbours.audit(PRODUCTS[name], options, "very many rows", Decimal(8), Terms())


@pytest.mark.parametrize(("name", "kind"), [("statistics", "table"), ("synthetic-mobility", "mobility")])
def test_an_order_for_a_period_passes_the_replay_audit(name, kind, tmp_path):
    audit(name, kind, tmp_path)


def test_the_audit_catches_a_period_whose_rows_depend_on_other_people(tmp_path, monkeypatch):
    def swayed(partition, period):
        days = len(partition.rows_of_person) % 2
        return rows_during(partition, replace(period, last=period.last - timedelta(days)))

    monkeypatch.setattr("mechanisms.privacy.during.rows_during", swayed)
    with pytest.raises(AuditError):
        audit("statistics", "table", tmp_path)


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        (During(replace(MARCH, last=date(2030, 1, 1)), HeadCount()), "must lie within the data's"),
        (During(replace(MARCH, last=date(2024, 2, 1)), HeadCount()), "after its end"),
        (During(replace(MARCH, column="age"), HeadCount()), "no date or time column"),
        (During(MARCH, During(MARCH, HeadCount())), "not one that this product asks"),
        (Viewed(View(), During(MARCH, HeadCount())), "not one that a synthetic table asks"),
        (During(MARCH, Marginal((Axis("age", (40.0, 30.0)),))), "rising order"),
    ],
)
def test_an_owner_refuses_a_bad_period_and_a_bad_query_within_one(query, cause):
    with pytest.raises(InputError, match=cause):
        check_step(
            Step(number=0, queries=[query.to_json()], units=[10**9]), tables.schema(), TABLE, guarantee(4).budget
        )
