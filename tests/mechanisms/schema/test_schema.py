import pytest

from mechanisms.errors import InputError
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples


def one(**field):
    return {"fields": [{"name": "x", **field}]}


@pytest.mark.parametrize(
    ("given", "names"),
    [
        ("{", "JSON"),
        ("[]", "object"),
        ({"fields": []}, "fields"),
        (one() | {"privcy": {"person": "x"}}, "privcy"),
        (one() | {"privacy": {"person": "y"}}, '"y"'),
        (one() | {"privacy": {"person": "x"}}, "besides the person"),
        (one() | {"privacy": {"maxRowsPerPerson": 5}}, "needs the person"),
        (one(type="money"), "type"),
        (one(type="integer", constraints={"minimum": 2, "maximum": 1}), '"x" has a minimum above'),
        (one(type="number", constraints={"minimum": "nan"}), '"x" has the bound'),
        (one(type="date", constraints={"minimum": "soon"}), '"x" has the bound'),
        (one(constraints={"enum": ["a", "a"]}), "repeated"),
        ({"fields": [{"name": "x"}, {"name": "X"}]}, "2 times"),
        (samples.SCHEMA | {"privacy": {"person": "plan"}}, "public domain"),
        (samples.SCHEMA | {"privacy": {"person": "id", "maxRowsPerPerson": 0}}, "maxRowsPerPerson"),
    ],
)
def test_a_bad_schema_is_refused_with_the_cause(given, names):
    with pytest.raises(InputError, match=names):
        Schema.parse(given)


def test_a_schema_survives_being_stored():
    assert Schema.parse(samples.schema().to_dict()) == samples.schema()


def test_the_public_schema_holds_no_spelling_from_the_file():
    schema = Schema.parse(one(type="boolean", trueValues=["Ann agreed"]) | {"missingValues": ["Ann declined"]})
    assert "Ann" in str(schema.to_dict())
    assert schema.public().to_dict() == one(type="boolean")


def test_a_period_only_grows():
    schema = samples.schema()
    assert schema.extended_until("2025-01-31").limits("day")[1] == schema.limits("day")[1] + 31
    assert schema.extended_until("2024-06-01") == schema
