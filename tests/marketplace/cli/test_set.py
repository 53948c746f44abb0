"""`--set` takes text, a list, or the value in a JSON file."""

import json

import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from tests.support import factories

WHERE = {"age": {"minimum": 30}}
TRY = ["try", "statistics", "people.csv", "--schema=schema.json", "--epsilon=4", "--out=out"]
AUDIT = ["audit", "statistics", "people.csv", "--schema=schema.json"]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "people.csv").write_bytes(factories.csv_file().read())
    (tmp_path / "schema.json").write_text(json.dumps(factories.SCHEMA))
    (tmp_path / "where.json").write_text(json.dumps(WHERE), encoding="utf-8-sig")
    (tmp_path / "broken.json").write_text('{\n"age": }')
    (tmp_path / "latin.json").write_bytes('"é"'.encode("latin-1"))
    return tmp_path


def run(command, *settings):
    return CliRunner().invoke(stoa, [*command, *(f"--set={setting}" for setting in settings)])


def test_a_trial_takes_a_list_and_a_file(folder):
    result = run(TRY, "measures=rows,mean:age", "by=plan", "where=@where.json")
    assert result.exit_code == 0, result.output
    options = json.loads((folder / "out/release.json").read_text())["options"]
    assert options == {"measures": ["rows", "mean:age"], "by": ["plan"], "where": WHERE}


def test_an_audit_takes_a_list_and_a_file():
    result = run(AUDIT, "measures=rows,people", "where=@where.json")
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("command", [TRY, AUDIT], ids=["try", "audit"])
@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("where=@absent.json", 'cannot read "absent.json": No such file'),
        ("where=@", "Name a JSON file after the @"),
        ("where=@broken.json", '"broken.json" is not JSON. Expecting value at line 2, column 8.'),
        ("where=@latin.json", "Save it as JSON, in UTF-8"),
        ("by=@where.json", "by: Input should be a valid list"),
        ("by=@@home", 'no column "@home"'),
    ],
)
def test_a_bad_value_is_refused_with_its_cause(command, setting, words, folder):
    result = run(command, setting)
    assert result.exit_code
    assert words in result.output
    assert not (folder / "out").exists()
