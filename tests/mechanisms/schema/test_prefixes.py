"""Groups of codes in a schema: what they hold, how they are declared, and what a condition means by them."""

import pyarrow as pa
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.versions.widening import widened
from mechanisms.joint.schemas import join_key
from mechanisms.privacy.budget import Terms
from mechanisms.schema.conditions import parse_condition
from mechanisms.schema.model import Schema
from mechanisms.schema.prefixes import LEVELS, group_indices, groups_at, is_code
from mechanisms.storage.partition import Partition
from tests.support.codes import GROUPED, READ_AS

SCHEMA = Schema.parse({"fields": [GROUPED]})


def read_as(schema, values):
    rows = Partition(schema, len(values), lambda name: pa.array(values).dictionary_encode())
    return [schema["code"].categories[at] for at in rows.codes("code")]


def test_a_value_counts_as_its_own_category_or_else_its_longest_group():
    assert read_as(SCHEMA, list(READ_AS)) == list(READ_AS.values())


@pytest.mark.parametrize(
    ("code", "groups"),
    [
        ("250.01", ["250.*", "25*", "2*"]),
        ("E119", ["E11*", "E1*", "E*"]),
        ("94110", ["941*", "94*", "9*"]),
        ("5620.0", ["562*", "56*", "5*"]),
        ("SW1A 1AA", ["SW1A *", "SW1*", "SW*"]),
        ("SKU-12345", ["SKU-123*", "SKU-12*", "SKU-*"]),
        ("15-1252", ["15-12*", "15-*", "1*"]),
        ("1AB2", ["1AB*", None, "1*"]),
    ],
)
def test_a_code_counts_toward_groups_that_hold_it(code, groups):
    texts = pa.array(["nurse", code])
    assert [groups_at(texts, level).to_pylist() for level in range(LEVELS)] == [[None, group] for group in groups]
    assert all(group_indices(texts, [group]).tolist() == [-1, 0] for group in groups if group)


def test_words_are_no_codes():
    words = [
        "nurse",
        "RN",
        "Ely",
        "Ward 12",
        "10 years",
        "1 HIGH ST",
        "Mar-2018",
        "p123",
        "A*",
        "E11*",
        "7",
        "-1",
        "",
        None,
    ]
    assert not is_code(pa.array(words)).any()


def test_groups_survive_publishing_and_may_be_the_whole_domain():
    assert Schema.parse(SCHEMA.public().to_dict())["code"] == SCHEMA["code"]
    alone = Schema.parse({"fields": [{"name": "code", "prefixGroups": ["E*"]}]})
    assert read_as(alone, ["E11", "F11"]) == ["E*", "other"]


@pytest.mark.parametrize(
    ("field", "cause"),
    [
        ({"type": "integer", "prefixGroups": ["25*"]}, "Set its type to string"),
        ({"prefixGroups": ["E11"]}, "a prefix and a star"),
        ({"prefixGroups": ["*"]}, "a prefix and a star"),
        ({"prefixGroups": "E*"}, "prefixGroups"),
        ({"prefixGroups": [{}]}, "prefixGroups"),
    ],
)
def test_a_group_that_cannot_be_written_is_refused(field, cause):
    with pytest.raises(InputError, match=cause):
        Schema.parse({"fields": [{"name": "code", **field}]})


@pytest.mark.parametrize(
    ("wanted", "kept"),
    [
        ("E*", {"E11.9", "E11.*", "E*"}),
        ("E11.*", {"E11.9", "E11.*"}),
        ("other E11.*", {"E11.*"}),
        ("A*", {"A*"}),
    ],
)
def test_a_group_in_a_condition_takes_in_all_that_begins_so(wanted, kept):
    (clause,) = parse_condition({"code": wanted}, SCHEMA)
    assert {SCHEMA["code"].categories[int(at)] for at, _ in clause.spans} == kept


def test_each_category_can_be_asked_for_alone():
    for at, name in enumerate(SCHEMA["code"].categories_alone):
        assert parse_condition({"code": name}, SCHEMA)[0].spans == ((at, at),)


def test_a_condition_on_a_rare_code_is_refused_with_its_group():
    with pytest.raises(InputError, match=r'lies in the group "E11\.\*"'):
        parse_condition({"code": "E11.3"}, SCHEMA)


def test_widening_names_a_code_or_adds_a_group_but_never_turns_a_value_into_one():
    wider = widened(SCHEMA, {"code": {"enum": ["E11.3"], "prefixGroups": ["I*"]}})
    assert read_as(wider, ["E11.3", "E11.4", "I25"]) == ["E11.3", "E11.*", "I*"]
    assert widened(wider, {"code": {"prefixGroups": ["I*"]}}) == wider
    with pytest.raises(InputError, match="no group can have that name"):
        widened(SCHEMA, {"code": {"prefixGroups": ["A*"]}})


def test_a_group_is_not_joined_with_a_value_of_its_name():
    plain = Schema.parse({"fields": [{"name": "code", "constraints": {"enum": SCHEMA["code"].constraints.enum}}]})
    assert join_key(plain, Terms()) != join_key(SCHEMA, Terms())
