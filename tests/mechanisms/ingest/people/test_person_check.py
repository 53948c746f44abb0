"""A table whose rows are not different people is refused, by every way in, until the provider answers."""

import json

import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from mechanisms.errors import InputError
from mechanisms.ingest.formats import csv_table, samples
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.profile import profile
from mechanisms.schema.model import Schema
from mechanisms.trials.neighbours import Neighbours
from tests.mechanisms.ingest.people_files import Draw, csv

ONCE_EACH = "patient_id,visit\n" + "".join(f"P{at},{'ab'[at % 2]}\n" for at in range(900))
ONE_FREQUENT = ONCE_EACH + "P9001,dialysis\n" * 40
BOTH, VISITS = {"fields": [{"name": "patient_id"}, {"name": "visit"}]}, {"fields": [{"name": "visit"}]}
CONFIRMED = {"privacy": {"eachRowIsAPerson": True}}


@pytest.mark.parametrize("schema", [BOTH, VISITS])
def test_one_frequent_patient_is_refused_until_named_or_confirmed(stored, schema):
    with pytest.raises(InputError, match=r'"patient_id".*up to 40 each.*privacy\.person.*eachRowIsAPerson') as refusal:
        stored(ONE_FREQUENT, schema)
    assert refusal.value.field == "schema"
    assert len(stored(ONE_FREQUENT, schema | CONFIRMED)[0]) == 940
    assert stored(ONE_FREQUENT, BOTH | {"privacy": {"person": "patient_id"}})[0]
    assert len(stored(ONCE_EACH, schema)[0]) == 900


@pytest.mark.parametrize("again", ["P7", "p7", "P007"])
def test_one_second_row_far_down_is_found_in_any_spelling(stored, monkeypatch, again):
    monkeypatch.setattr(samples, "_SAMPLE_CELLS", 200)
    monkeypatch.setattr(csv_table, "CELLS_A_BATCH", 200)
    with pytest.raises(InputError, match="900 people in 901 rows"):
        stored(f"{ONCE_EACH}{again},a\n", VISITS)


def test_blank_ids_are_no_repeats(stored):
    assert len(stored(ONCE_EACH + ",a\nNULL,b\n" * 20, VISITS)[0]) == 940


def test_an_id_that_repeats_only_across_versions_is_refused(stored):
    earlier = stored(ONCE_EACH, BOTH)[1].partitions
    assert len(stored("patient_id,visit\nP5000,a\nP5001,b\n", BOTH, earlier)[0]) == 902
    with pytest.raises(InputError, match="repeats across versions"):
        stored("patient_id,visit\nP5000,a\nP1,b\n", BOTH, earlier)


def test_a_row_number_is_refused_as_the_person_while_a_patient_repeats(stored):
    d = Draw()
    content = csv({"row": d.row, "patient_id": d.person, "visit": d.any(3)})
    with pytest.raises(InputError, match=r'"row" differs in every row, while "patient_id".*eachRowIsAPerson'):
        stored(content, {"fields": [{"name": "row"}, {"name": "visit"}], "privacy": {"person": "row"}})
    assert stored(content, VISITS | CONFIRMED)[0]


@pytest.mark.parametrize(("person", "is_doubted"), [("stay_id", True), ("patient_id", False), ("family_id", False)])
def test_the_profile_doubts_a_choice_that_splits_people(save, person, is_doubted):
    d = Draw()
    file = save(csv({"stay_id": d.stay, "patient_id": d.person, "family_id": d.person // 2, "sex": d.sex(d.person)}))
    schema = Schema.parse({"fields": [{"name": person}, {"name": "sex"}], "privacy": {"person": person}})
    assert ('"patient_id" looks like' in profile(file, schema).person_doubt) == is_doubted


def test_the_audit_may_add_a_row_with_an_id_that_is_there_already(save, tmp_path):
    pair = Neighbours(save(ONCE_EACH), Schema.parse(BOTH), tmp_path)
    for at, person in enumerate(pair.people):
        assert ingest(pair.with_person(person), pair.schema, tmp_path / str(at)).partitions


def run(*arguments):
    return CliRunner().invoke(stoa, list(map(str, arguments)))


def test_try_uses_the_proposal_and_says_what_it_chose(save, tmp_path):
    d = Draw()
    file = save(csv({"stay_id": d.stay, "client_nr": d.person, "sex": d.sex(d.person)}))
    result = run("try", "synthetic-table", file, "--epsilon=20", "--out", tmp_path / "out")
    assert result.exit_code == 0, result.output
    assert 'The person is "client_nr"' in result.output
    assert 'Column "stay_id" is left out' in result.output
    assert json.loads((tmp_path / "out/release.json").read_text())["schema"]["privacy"]["person"] == "client_nr"


def test_try_stops_at_a_question_that_a_saved_schema_answers(save, tmp_path):
    d, saved, out = Draw(), tmp_path / "schema.json", tmp_path / "out"
    file = save(csv({"order_id": d.stay, "size": d.of(d.row, ["small", "large"])}))
    trial = ["try", "synthetic-table", file, "--epsilon=20", "--out", out]
    stopped = run(*trial)
    assert (stopped.exit_code, out.exists()) == (1, False)
    assert 'With "order_id" as the person: ' in stopped.output

    assert 'With "order_id" as the person: ' in run("inspect", file, "--save-schema", saved).output
    assert "may be a person's id" in run(*trial, "--schema", saved).output
    saved.write_text(answered := json.dumps(json.loads(saved.read_text()) | CONFIRMED))
    assert run(*trial, "--schema", saved).exit_code == 0
    assert run("inspect", file, "--save-schema", saved).exit_code == 2
    assert saved.read_text() == answered
