import itertools

import frictionless
import numpy as np
import pydantic
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.versions.widening import widened
from mechanisms.schema.found import with_found
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import Rule, declared_rules
from mechanisms.schema.words import rule_in_words
from tests.mechanisms.products.synthetic_mobility import samples as traces

YEAR = {"minimum": "2024-01-01", "maximum": "2024-12-31"}
FIELDS = [
    {"name": "id"},
    {"name": "age", "type": "integer", "constraints": {"minimum": 0, "maximum": 99, "required": True}},
    {"name": "pay", "type": "number", "constraints": {"minimum": 100, "maximum": 900}},
    {"name": "status", "constraints": {"enum": ["single", "married"]}},
    {"name": "spouse", "type": "boolean"},
    {"name": "start", "type": "date", "format": "%d/%m/%y", "latestYear": 2030, "constraints": YEAR},
    {"name": "end", "type": "date", "constraints": YEAR, "codes": ["1900-01-01"]},
]
UNDECLARED = [{"name": field["name"], "type": field.get("type", "string")} for field in FIELDS]


def schema(*rules, **keys):
    return Schema.parse({"fields": FIELDS, "privacy": {"person": "id"}, "rules": rules} | keys)


def rule(given, then):
    return {"if": given, "then": then}


CHILDREN = rule({"age": {"maximum": 16}}, {"status": "single"})
STAYS = {"ordered": ["start", "end"]}


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ([{"if": {"age": 1}}], "a rule is"),
        ([STAYS | CHILDREN], "a rule is"),
        ([{"ordered": ["age"]}], "a rule is"),
        (["age"], "a rule is"),
        ([rule({}, {})], 'Rule 1: Its "then" names no column'),
        ([STAYS, rule({"agee": 1}, {"spouse": True})], 'Rule 2: .* no column "agee"'),
        ([rule({}, {"status": "wed"})], '"status" has no value "wed"'),
        ([rule({}, {"status": [["single"]]})], '"status" has no value'),
        ([rule({}, {"age": float("nan")})], "finite numbers"),
        ([rule({}, {"status": "\0"})], "null character"),
        ([rule({"id": "x"}, {"age": 1})], '"id" identifies people'),
        ([rule({"age": {"minimum": 100}}, {"spouse": True})], "runs from 0 to 99"),
        ([rule({"age": None}, {"spouse": True})], '"age" is required'),
        ([{"ordered": ["age", "age"]}], "one column twice"),
        ([{"ordered": ["age", "status"]}], '"status" has categories'),
        ([{"ordered": ["age", "end"]}], '"age" has numbers and "end" has dates'),
        ([{"ordered": ["pay", "age"]}], 'rule 1, since by their bounds every "pay" lies above every "age"'),
        ([rule({"age": 5}, {"age": 6})], 'The "if" of rule 1, on "age", can hold, but then its "then" never can'),
        ([rule({"spouse": True}, {"age": 1.5})], 'its "then" never can'),
        ([rule({}, {"age": 1}), STAYS, rule({}, {"age": 2})], 'No row can obey rules 1 and 3, on "age"'),
        ([CHILDREN, rule({"age": 3}, {"status": "married"})], '"if" of rule 2, but then cannot obey rules 1 and 2'),
        ([CHILDREN, rule({"age": {"minimum": 16}}, {"status": "married"})], '"if" of rules 1 and 2, but'),
        ([STAYS, rule({"age": 3}, {"start": "2024-05", "end": "2024-04"})], "cannot obey rules 1 and 2"),
        ([STAYS, rule({}, {"start": "2024-05", "end": ["2024-04", None]})], "No row with both values of rule 1"),
        ([STAYS] * 201, "at most 200"),
        ([rule({}, {"age": [1] * 101})] * 200, "20,200 values"),
    ],
)
def test_rules_that_cannot_be_meant_are_refused_with_the_cause(rules, cause):
    with pytest.raises(InputError, match=cause):
        schema(*rules)


def test_rules_about_different_columns_may_exclude_each_other():
    assert len(schema(CHILDREN, rule({"spouse": True}, {"status": "married"})).rules) == 2


def test_rules_that_would_take_long_to_check_are_refused():
    names, holes = [f"pigeon {at}" for at in range(8)], list("abcdefg")
    fields = [{"name": name, "constraints": {"enum": holes}} for name in names]
    rules = [rule({}, dict.fromkeys(names, holes))]
    for at, hole in itertools.product(range(7), holes):
        rules.append(rule({names[at]: hole}, {name: sorted({*holes} - {hole}) for name in names[at + 1 :]}))
    with pytest.raises(InputError, match="too intricate"):
        Schema.parse({"fields": fields, "rules": rules})


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"history": {"order": "start"}, "privacy": {}}, "needs the person"),
        ({"history": {"order": "when"}}, '"when", which is not among'),
        ({"history": {"fixed": ["id"]}}, "the person column"),
        ({"history": {"fixed": ["age", "age"]}}, "twice"),
        ({"history": {"order": "status"}}, "categories have no order"),
        ({"history": {"order": "age", "fixed": ["age"]}}, "both order"),
        ({"history": {"ordre": "age"}}, "not a known name"),
        ({"histroy": {"order": "age"}}, 'Write "history"'),
    ],
)
def test_a_history_that_does_not_fit_is_refused_with_the_cause(keys, cause):
    with pytest.raises(InputError, match=cause):
        schema(**keys)


@pytest.mark.parametrize("keys", [{"rules": [STAYS]}, {"history": {"fixed": []}}])
def test_location_records_take_neither(keys):
    with pytest.raises(InputError, match="for tables"):
        Schema.parse(traces.schema().to_dict() | keys)


def test_both_are_stored_and_published_as_a_valid_table_schema():
    stated = schema(CHILDREN, STAYS, rule({"start": ["03/02/24", None]}, {"pay": None}), history={"fixed": []})
    assert Schema.parse(stated.to_dict()) == stated
    written = stated.public().to_dict()
    assert (written["rules"][:2], written["history"]) == ([CHILDREN, STAYS], {"fixed": []})
    assert declared_rules(Schema.parse(written)) == declared_rules(stated)
    assert frictionless.Schema.validate_descriptor(written).valid
    assert not {"rules", "history"} & schema().to_dict().keys()


def test_parsed_rules_survive_as_json():
    rules, adapter = declared_rules(schema(CHILDREN, STAYS)), pydantic.TypeAdapter(tuple[Rule, ...])
    assert adapter.validate_json(adapter.dump_json(rules)) == rules


def test_an_order_holds_where_a_value_is_missing_or_a_code():
    (stays,) = declared_rules(stated := schema(STAYS))
    ends = np.array([19_799, 19_800, np.nan, *stated.codes("end")])
    assert stays.broken({"start": np.full(4, 19_800.0), "end": ends}).tolist() == [True, False, False, False]


def test_rules_are_said_in_words():
    assert [rule_in_words(each) for each in schema(CHILDREN, STAYS, rule({}, {"spouse": False})).rules] == [
        "If age is at most 16, then status is single",
        "start never exceeds end",
        "In every row, spouse is false",
    ]


def test_a_wider_version_keeps_both():
    before = schema(CHILDREN, STAYS, history={"order": "start"}).declaring(())
    after = widened(before, {"status": {"enum": ["widowed"]}}, "2025-06-30")
    assert (after.rules, after.history) == (before.rules, before.history)


def listed(*rules, dropped=(), **keys):
    """As if the domains of FIELDS had been found."""
    draft = schema(*rules, fields=UNDECLARED, **keys)
    return with_found(draft, {f.name: None if f.name in dropped else schema()[f.name] for f in draft.undeclared})


def test_a_category_that_a_rule_names_joins_those_found_as_a_declared_one():
    found = listed(rule({"age": {"maximum": 16}}, {"status": ["single", "ward"]}))
    assert (found["status"].constraints.enum, found.privacy.declared) == (("married", "single", "ward"), ("status",))


def test_found_bounds_are_widened_only_as_far_as_a_rule_needs():
    found = listed(
        rule({"spouse": True}, {"pay": {"minimum": 1000, "maximum": 10**9}}),
        rule({"spouse": False}, {"start": "9999-12-31"}),
        rule({"age": {"minimum": 150}}, {"end": "2050"}),
    )
    assert (found.limits("pay"), found["start"].codes) == ((100, 1000), ("9999-12-31",))
    assert found.privacy.declared == ("pay", "start")
    assert len(Schema.parse(found.public().to_dict()).rules) == 3


def test_a_column_that_is_left_out_takes_with_it_only_what_was_said_of_it():
    both = rule({"spouse": True}, {"status": "married", "start": "2024"})
    found = listed(CHILDREN, STAYS, both, dropped=["start", "age"], history={"order": "start", "fixed": ["age", "pay"]})
    assert found.to_dict()["rules"] == [rule({"spouse": True}, {"status": "married"})]
    assert found.to_dict()["history"] == {"fixed": ["pay"]}
