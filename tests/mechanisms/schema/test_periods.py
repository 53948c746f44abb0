from datetime import date

import pytest

from mechanisms.errors import InputError
from mechanisms.products.registry import PRODUCTS
from mechanisms.schema.added_periods import Edition, added_periods
from mechanisms.schema.model import Schema
from mechanisms.schema.period_spellings import read_days
from mechanisms.schema.periods import Period, narrowed
from mechanisms.trials.examples import SCHEMAS

MARCH, SPRING = "1997-03-01/1997-03-31", "1997-01-01/1997-03-31"


def timed(name="day", kind="date", first="1997-01-01", last="1998-06-30", **keys):
    return {"name": name, "type": kind, "constraints": {"minimum": first, "maximum": last}, **keys}


def schema_of(*fields, is_found=False, **keys):
    privacy = {"person": "who", "declared": [] if is_found else [field["name"] for field in fields]}
    return Schema.parse({"fields": [{"name": "who"}, *fields], "privacy": privacy, **keys}).public()


def stored(given, schema=schema_of(timed())):  # noqa: B008
    return PRODUCTS["statistics"].parse_options({"period": given}, schema).period


SPELLINGS = {
    MARCH: ["1997-03", "1997-3", 199703, ["1997-03"], " 1997-03 ", {"day": "1997-03"}, "day=1997-03", MARCH],
    SPRING: [
        *("1997-Q1", "1997q1", "1997/1997-03", "1996-05/1997-03", "/1997-03", "../1997-Q1", "1997-01 to 1997-03"),
        *("1997-01..1997-03", "1997-01,1997-03", [1997, "1997-03-31"], [None, "1997-03"], '{"end": "1997-03"}'),
        {"minimum": "1997-01-01", "maximum": "1997-03"},
        {"start": "1997-01-01T00:00:00", "end": "1997-03-31T23:59:59", "column": "day"},
        {"day": {"maximum": "19970331"}},
    ],
    "1998-01-01/1998-06-30": [1998, "1998", "1998/", "1998-01/..", {"minimum": 1998, "maximum": None}],
    "1997-03-15/1997-03-15": ["1997-03-15", date(1997, 3, 15)],
    "1997-01-27/1997-02-02": ["1997-W05"],
    None: [None, "", "1997/1998", "0001/9999", {"minimum": "1997"}],
}


@pytest.mark.parametrize("canonical", SPELLINGS)
def test_every_spelling_of_a_period_is_stored_alike(canonical):
    assert {stored(given) for given in SPELLINGS[canonical]} == {canonical}


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ("1999-03", "1999-03 lies outside the data's period, which runs from 1997-01-01 to 1998-06-30"),
        ("/1996", "up to 1996-12-31 lies outside"),
        ("1997-03/1997-01", "is after its end"),
        *((given, "is not a date") for given in ("March", "1997-13", "1997-02-30", "0000", "1997-Q5", 3.5, "19\x0097")),
        ("1997-03-01T09:30", "a period is whole days"),
        *((given, "needs one or two ends") for given in ("/", ["1997", "1997", "1998"], {"column": "day"})),
        ({"minimum": "1997", "start": "1997"}, "takes a minimum, a maximum or both"),
        ({"a": {"b": {"c": 1}}}, "takes a minimum, a maximum or both"),
        ({"column": "who", "minimum": "1997"}, '"who" is no date or time column. Choose from day'),
        (True, "cannot be true or false"),
    ],
)
def test_a_bad_period_is_refused_with_the_cause(given, cause):
    with pytest.raises(InputError, match=f"^period: .*{cause}"):
        stored(given)


def test_data_with_no_time_has_no_periods():
    schema = schema_of({"name": "member", "type": "boolean"})
    with pytest.raises(InputError, match="no date or time column"):
        stored("1997", schema)
    assert added_periods([Edition(schema)]) == []


def test_a_period_that_the_rules_leave_no_row_is_refused():
    schema = schema_of(timed(), rules=[{"if": {}, "then": {"day": {"minimum": "1998"}}}])
    with pytest.raises(InputError, match="no row can lie in this period"):
        stored("1997", schema)


def test_among_several_times_the_buyer_names_one_unless_the_schema_tells():
    fields, born = (timed("joined"), timed("paid")), timed("born", first="1920-01-01", last="1980-12-31")
    with pytest.raises(InputError, match=f"several times: joined, paid. Name the column .* joined={MARCH}"):
        stored("1997-03", schema_of(*fields))
    told = [schema_of(*fields, history=history) for history in ({"order": "paid"}, {"fixed": ["joined"]})]
    assert {stored("1997-03", schema) for schema in (*told, schema_of(born, fields[1]))} == {f"paid={MARCH}"}
    assert stored({"column": "paid", "start": "1997-03", "end": "1997-03"}, schema_of(*fields)) == f"paid={MARCH}"


def test_a_column_of_months_takes_whole_months():
    schema = schema_of(timed(kind="yearmonth", first="1997-01", last="1998-06"))
    assert stored("1997-03-15", schema) == MARCH
    assert narrowed(schema, MARCH).limits("day") == (326, 326)


def test_days_are_local_so_that_one_has_23_hours():
    low, high = narrowed(SCHEMAS["mobility"], "2024-03-10").limits("time")
    assert (low % 86_400, high + 1 - low) == (5 * 3600, 23 * 3600)


@pytest.mark.parametrize(
    "field",
    [
        timed(format="%Y-%d-%m", last="1998-30-06", codes=["9999-31-12"]),
        timed(kind="datetime", format="%d/%m/%Y %H:%M", first="1997-01-01T00:00", last="1998-06-30T23:59:59"),
        timed(kind="datetime", first="0001-01-01T00:00:00", last="9999-12-31T23:59:59"),
    ],
)
def test_a_narrowed_schema_is_read_back_with_the_same_days(field):
    schema = narrowed(schema_of(field), "1997-03-04/1997-05-06")
    for each in (Schema.parse(schema.to_dict()), narrowed(schema, "1997-03-04/1997-05-06")):
        assert Period.whole(each, "day") == Period("day", date(1997, 3, 4), date(1997, 5, 6))
        assert not each.codes("day")


def added(first_end, *stated, is_found=False, kind="date"):
    editions = [Edition(schema_of(timed(kind=kind, last=first_end), is_found=is_found))]
    for end in stated:
        editions.append(Edition(editions[-1].schema.extended_until(end), end and date.fromisoformat(end)))
    return [read_days(period.spelt(editions[-1].schema)).in_words() for period in added_periods(editions)]


@pytest.mark.parametrize(
    ("first_end", "keys"),
    [
        *((end, {}) for end in ("1997-01-31", "1998-06-30")),
        *((end, {"is_found": True}) for end in ("1997-01-29", "1997-01-31", "1997-02-04", "1997-02-28", "1997-03-08")),
        *((end, {"kind": "datetime"}) for end in ("1997-01-31", "1997-01-31T23:59:59", "1997-02-01T00:00:00")),
    ],
)
def test_monthly_versions_each_add_their_month_however_the_first_one_s_bounds_end(first_end, keys):
    assert added(first_end, "1997-02-28", "1997-03-31", "1997-04-30", **keys) == [f"1997-0{n}" for n in range(1, 5)]


def test_a_version_that_reaches_no_further_has_the_last_period_again():
    periods = added("1997-01-31", None, "1997-02-28", None, "1997-01-31", "1997-03-31")
    assert periods == ["1997-01", "1997-01", "1997-02", "1997-02", "1997-02", "1997-03"]


def test_no_day_is_lost_where_versions_are_not_months():
    weeks = added("1997-01-28", "1997-02-04", is_found=True)
    assert weeks == ["1997-01-01 to 1997-01-28", "1997-01-29 to 1997-02-04"]
    declared_ahead = added("1998-06-30", "1997-06-30", "1997-09-30")
    assert declared_ahead[1:] == ["1997-01-01 to 1997-06-30", "1997-07-01 to 1997-09-30"]
