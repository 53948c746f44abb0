import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.profile import Profile, profile
from mechanisms.ingest.proposal import Proposal
from mechanisms.schema.model import Schema

SHOP = "Sales report;;;;;\n\ncustomer_id;zip;day;paid;items;email\n" + "".join(
    f"{row // 2};0{row % 3}100;{row % 28 + 1}/03/2024;{row},5;{'NA' if row == 3 else '1.200'};a{row}@example.org\n"
    for row in range(40)
)


def test_a_proposal_has_types_and_spellings_but_no_domain_and_no_person(save):
    proposal = propose(save(SHOP))
    assert proposal.schema.to_dict() == {
        "fields": [
            {"name": "customer_id", "type": "string"},
            {"name": "zip", "type": "string"},
            {"name": "day", "type": "date", "format": "%d/%m/%Y"},
            {"name": "paid", "type": "number", "decimalChar": ","},
            {"name": "items", "type": "integer", "decimalChar": ","},
            {"name": "email", "type": "string"},
        ],
        "missingValues": ["", "NA"],
    }
    assert (proposal.suggested_person, list(proposal.drop), proposal.questions) == ("customer_id", ["email"], {})
    assert Proposal.model_validate_json(proposal.model_dump_json()) == proposal


@pytest.mark.parametrize("values", ["03/04/2024\n05/06/2024", '"1,234"\n17', "1.234\n17"])
def test_what_is_ambiguous_is_asked_and_not_guessed(save, values):
    proposal = propose(save(f"x\n{values}\n"))
    assert list(proposal.questions) == ["x"]
    assert (proposal.schema["x"].time_format, proposal.schema["x"].decimal_char) == (None, None)


def test_a_first_row_of_data_is_questioned_since_names_are_public(save):
    assert "add a header" in propose(save("Ann,34\nBob,35\n")).questions["34"]


def test_blank_and_repeated_names_are_read_back_by_the_proposal(save):
    source = save(",a,A,a (1),\n1,2,3,4,\n")
    found = profile(source, propose(source).schema)
    assert [column.name for column in found.columns] == ["column 1", "a (2)", "A (3)", "a (1)"]
    assert found.first_rows == [["1", "2", "3", "4"]]


def test_a_profile_counts_people_and_not_rows(save):
    fields = [{"name": "customer_id"}, {"name": "zip"}, {"name": "items", "type": "integer", "decimalChar": ","}]
    found = profile(save(SHOP), Schema.parse({"fields": fields, "privacy": {"person": "customer_id"}}))
    person, zips, items = found.columns
    assert (found.rows, found.people, found.repeating_ids, person.top) == (40, 20, [], [])
    assert zips.top == [("00100", 14), ("01100", 13), ("02100", 13)]
    assert (items.people, items.missing, items.minimum, items.maximum) == (20, 1, 1200, 1200)
    assert Profile.model_validate_json(found.model_dump_json()) == found


@pytest.mark.parametrize("cells_a_query", [1, 10**6])
def test_each_column_of_a_wide_table_has_its_own_profile(save, monkeypatch, cells_a_query):
    monkeypatch.setattr("mechanisms.ingest.profile._CELLS_A_QUERY", cells_a_query)
    rows = [[f"n{at},t{at}" for at in range(12)]]
    rows += [[f"{at * (row % 30)},{'x' if row < at else ''}" for at in range(12)] for row in range(60)]
    source = save("".join(",".join(row) + "\n" for row in rows))
    columns = profile(source, propose(source).schema).columns
    assert [(column.maximum, column.shared_range) for column in columns[::2]] == [
        (29 * at, (4 * at, 25 * at)) for at in range(12)
    ]
    assert [(column.missing, column.top) for column in columns[1::2]] == [
        (60 - at, [("x", at)] if at else []) for at in range(12)
    ]


def test_a_repeating_id_is_found_even_outside_the_schema(save):
    assert profile(save(SHOP), Schema.parse({"fields": [{"name": "zip"}]})).repeating_ids == ["customer_id"]


@pytest.mark.parametrize("schema", [None, '{"fields": [{"name": "absent"}]}'])
def test_inspect_keeps_control_characters_from_the_terminal(save, schema):
    options = ["--schema", str(save(schema))] if schema else []
    result = CliRunner().invoke(stoa, ["inspect", str(save("a\x1b[2J,b\n\x07\u202ex,1\n")), *options], color=True)
    assert result.exit_code == (1 if schema else 0)
    assert r"a\x1b[2J" in result.output
    assert result.output.replace("\n", "").isprintable()
