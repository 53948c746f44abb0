import json

import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from mechanisms.schema.model import Schema
from mechanisms.trials.neighbours import Neighbours

SCHEMA = {
    "fields": [
        {"name": "age", "type": "integer"},
        {"name": "status"},
        {"name": "left", "type": "integer", "codes": [-1]},
    ],
    "privacy": {"eachRowIsAPerson": True},
    "rules": [
        {"if": {"age": {"maximum": 19}}, "then": {"status": "single"}},
        {"if": {"status": "retired"}, "then": {"age": {"minimum": 500}}},
        {"ordered": ["age", "left"]},
    ],
}


@pytest.fixture
def files(tmp_path):
    rows = (f"{10 + n % 50},{'married' if n % 50 > 8 else 'single'},{70 if n % 2 else -1}" for n in range(5000))
    (tmp_path / "people.csv").write_text("\n".join(["age,status,left", *rows]))
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))
    return [str(tmp_path / "people.csv"), "--schema", str(tmp_path / "schema.json")]


@pytest.mark.parametrize("command", ["inspect", "try"])
def test_a_command_counts_the_real_rows_that_break_each_rule(files, tmp_path, command):
    more = ["--epsilon", "4", "--out", str(tmp_path / "out")] if command == "try" else []
    result = CliRunner().invoke(stoa, [command, *["synthetic-table"] * (command == "try"), *files, *more])
    assert result.exit_code == 0, result.output
    said = " ".join(result.output.split())
    assert "100 rows break it, of the 1,000" in said
    assert "no row breaks it, of the 2,500" in said


def test_an_audit_takes_rules_that_name_what_the_file_lacks(files, tmp_path):
    assert Neighbours(tmp_path / "people.csv", Schema.parse(SCHEMA), tmp_path).people
