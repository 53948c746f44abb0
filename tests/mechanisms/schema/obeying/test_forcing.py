"""Random rules over small domains, against trying every row."""

import itertools

import numpy as np
import pytest

from mechanisms.errors import InputError
from mechanisms.schema.conditions import Clause
from mechanisms.schema.found import with_found
from mechanisms.schema.model import Schema
from mechanisms.schema.obeying import mending
from mechanisms.schema.obeying.forcing import forced
from mechanisms.schema.obeying.search import Effort, Search
from mechanisms.schema.obeying.tangles import Tangle
from mechanisms.schema.rules import Implication, Ordered, declared_rules
from mechanisms.schema.statements import StatedRule

NUMBERS, CATEGORIES = ["a", "b", "x"], ["c", "d"]


def random_case(rng):
    """A schema that is not yet checked, and a set of rows among which is a best mending of any of them."""
    bounds = {name: {"minimum": int(rng.integers(2)), "maximum": int(rng.integers(2, 4))} for name in NUMBERS}
    fields = [
        {"name": "a", "type": "integer", "constraints": bounds["a"]},
        {"name": "b", "type": "integer", "constraints": bounds["b"], "codes": [-9]},
        {"name": "x", "type": "number", "constraints": bounds["x"]},
        {"name": "c", "constraints": {"enum": ["p", "q"]}},
        {"name": "d", "type": "boolean", "constraints": {}},
    ]
    for field in fields:
        field["constraints"]["required"] = bool(rng.random() < 0.6)
    plain = Schema.parse({"fields": fields}).declaring(())
    schema = plain.model_copy(update={"rules": tuple(random_rule(rng) for _ in range(rng.integers(1, 6)))})
    rows = np.array(list(itertools.product(*(values_of(schema, field) for field in schema.fields))))
    return schema, dict(zip([*NUMBERS, *CATEGORIES], rows.T, strict=True))


def values_of(schema, field):
    low, high = (0, len(field.categories) - 1) if field.is_category else schema.limits(field.name)
    step = 1 if field.is_whole else 0.5
    return [*np.arange(low, high + step, step), *field.codes, *[np.nan] * (not field.constraints.required)]


def random_rule(rng):
    def wanted(name):
        values = {"c": ["p", "q", "other"], "d": [True, False]}.get(name, [0, 1, 2, 3])
        if name in NUMBERS and rng.random() < 0.7:
            return {str(rng.choice(["minimum", "maximum"])): int(rng.integers(4))}
        return [[*values, None][at] for at in rng.choice(len(values) + 1, 2)]

    def condition(size):
        return {str(name): wanted(name) for name in rng.choice([*NUMBERS, *CATEGORIES], size, replace=False)}

    if rng.random() < 0.35:
        return StatedRule(ordered=rng.choice(NUMBERS, 2, replace=False).tolist())
    return StatedRule(given=condition(rng.choice(3, p=[0.1, 0.6, 0.3])), then=condition(rng.integers(1, 3)))


def accepted_cases(rng, count):
    while count:
        schema, every = random_case(rng)
        try:
            schema = schema.with_fields(list(schema.fields))
        except InputError:
            continue
        count -= 1
        yield schema, every


def obeying(rules, places):
    return ~np.any([rule.broken(places) for rule in rules], axis=0)


def differs(one, other):
    return (one != other) & ~(np.isnan(one) & np.isnan(other))


def assert_obeys_within_the_domain(schema, after):
    assert obeying(declared_rules(schema), after).all()
    for field in schema.fields:
        values, allowed = after[field.name], np.array(values_of(schema, field))
        is_allowed = np.isin(values, allowed) | (np.isnan(values) & np.isnan(allowed).any())
        if not field.is_whole:
            is_allowed |= (np.nanmin(allowed) <= values) & (values <= np.nanmax(allowed))
        assert is_allowed.all()


def test_the_search_finds_a_row_just_when_there_is_one():
    rng, outcomes = np.random.default_rng(0), set()
    for _ in range(300):
        schema, every = random_case(rng)
        rules = declared_rules(schema)
        search, good = Search(Tangle.of(schema, rules), Effort()), obeying(rules, every)
        assert (search.row() is not None) == good.any()
        for at, rule in enumerate(rules):
            if isinstance(rule, Ordered):
                meets = [every[name] >= 0 for name in rule.columns]
            else:
                meets = [clause.holds(every[clause.column]) for clause in rule.given]
            outcomes.add(is_possible := np.all([good, *meets], axis=0).any())
            assert (search.row([at]) is not None) == is_possible
    assert outcomes == {True, False}


@pytest.mark.parametrize("kept", [(), ("a", "c")])
def test_forcing_changes_the_fewest_values_and_kept_ones_last(kept):
    rng = np.random.default_rng(len(kept))
    for schema, every in accepted_cases(rng, 120):
        rules, some = declared_rules(schema), rng.choice(len(every["a"]), 30)
        before = {name: values[some] for name, values in every.items()}
        after = forced(schema, rules, before, rng, kept)
        assert_obeys_within_the_domain(schema, after)
        good, weights = obeying(rules, every), {name: 100 if name in kept else 1 for name in every}
        costs = sum(weights[name] * differs(before[name][:, None], every[name][good]) for name in every)
        assert (sum(weights[name] * differs(before[name], after[name]) for name in every) == costs.min(axis=1)).all()


def test_every_rule_holds_even_when_the_search_for_few_changes_finds_nothing(monkeypatch):
    monkeypatch.setattr(mending, "_MOST_KINDS", 0)
    rng = np.random.default_rng(3)
    for schema, every in accepted_cases(rng, 60):
        assert_obeys_within_the_domain(schema, forced(schema, declared_rules(schema), every, rng))


def test_whatever_bounds_are_found_every_accepted_rule_stays_and_can_be_obeyed():
    rng, widened = np.random.default_rng(4), 0
    for _ in range(250):
        narrow, _ = random_case(rng)
        fields = [field.constrained(minimum=None, maximum=None, enum=None) for field in narrow.fields]
        try:
            schema = narrow.with_fields(fields)
        except InputError:
            continue
        listed = with_found(schema, {field.name: narrow[field.name] for field in schema.undeclared})
        assert listed.rules == schema.rules
        assert Schema.parse(listed.public().to_dict()).rules == schema.rules
        widened += listed.fields != narrow.fields
    assert widened > 10


def two(first, second, *rules):
    return Schema.parse({"fields": [{"name": "a", **first}, {"name": "b", **second}], "rules": rules})


AMOUNT = {"type": "number", "constraints": {"minimum": 0, "maximum": 100, "required": True}}


def test_new_values_are_those_of_other_rows_in_their_proportions():
    status = {"constraints": {"enum": ["married", "single", "widowed"]}}
    schema = two(AMOUNT, status, {"if": {"a": {"maximum": 15}}, "then": {"b": ["single", "widowed"]}})
    before = {"a": np.repeat([9.0, 40, 40], [1000, 900, 100]), "b": np.repeat([0.0, 1, 2], [1000, 900, 100])}
    after = forced(schema, declared_rules(schema), before, np.random.default_rng(0), kept=["a"])
    assert np.bincount(after["b"][:1000].astype(int)) == pytest.approx([0, 900, 100], abs=50)
    assert (after["b"][1000:] == before["b"][1000:]).all()
    assert not before["b"][:1000].any()


def test_a_value_that_no_row_has_is_a_round_one():
    schema = two(AMOUNT, AMOUNT, {"if": {"a": {"maximum": 15}}, "then": {"b": 0}})
    after = forced(schema, declared_rules(schema), {"a": np.ones(1), "b": np.ones(1)}, np.random.default_rng(0), ["b"])
    assert after["a"].tolist() == [58]


@pytest.mark.parametrize("kept", ["a", "b"])
@pytest.mark.parametrize("pair", [["a", "b"], ["b", "a"]])
def test_a_date_time_beside_a_date_counts_as_its_day(kept, pair):
    days = {"minimum": "1970-01-01", "maximum": "1970-01-31", "required": True}
    schema = two({"type": "date", "constraints": days}, {"type": "datetime", "constraints": days}, {"ordered": pair})
    before = {"a": np.array([1.0, 2, 3]), "b": np.full(3, 2.5 * 86_400)}
    after = forced(schema, declared_rules(schema), before, np.random.default_rng(0), [kept])
    gaps = after["b"] // 86_400 - after["a"]
    assert gaps.tolist() == ([1, 0, 0] if pair[0] == "a" else [0, 0, -1])
    assert (after[kept] == before[kept]).all()


def test_a_later_rule_that_no_row_could_obey_as_well_gives_way():
    schema = two(AMOUNT, AMOUNT, {"if": {}, "then": {"a": {"minimum": 50}}})
    rules = [*declared_rules(schema), Implication((), (Clause("a", ((0, 10),)),))]
    assert forced(schema, rules, {"a": np.ones(1), "b": np.ones(1)}, np.random.default_rng(0))["a"] >= 50
