"""Who the proposal takes for the person, and that ingest refuses by the same judgement."""

import numpy as np
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.formats import csv_table, samples
from mechanisms.ingest.names.hints import Noun, meaning
from mechanisms.ingest.partitioning import ingest
from tests.mechanisms.ingest.people_files import PEOPLE, ROWS, Draw, csv

WAVES = ROWS // PEOPLE
BY_PERSON, BY_YEAR = np.repeat(np.arange(PEOPLE), WAVES), np.tile(np.arange(PEOPLE), WAVES)


def matched_cases(d):
    case = (d.row - 1) // 4 * 4 + 1
    return {"id": d.row, "male": d.of(case, [0, 1]), "age": d.of(case, range(20, 90)), "case.id": case}


def sales(d):
    product = d.any(900)
    return {"store_id": d.of(d.stay, range(40)), "product_id": product, "gender": d.of(product, ["Men", "Women"])}


CLEAR = {
    "a code of 26 values": (
        "patient_nbr",
        lambda d: {"encounter_id": d.row, "discharge_disposition_id": d.any(26), "patient_nbr": d.ids(d.person)},
    ),
    "baskets and products": (
        "household_id",
        lambda d: {"product_id": d.any(2000), "basket_id": d.stay, "household_id": d.person, "store_id": d.any(40)},
    ),
    "a reference to another row": ("id", matched_cases),
    "a reference to another member": (
        "member_id",
        lambda d: {"invited_by_member_id": d.any(300) * 7, "member_id": d.row},
    ),
    "namesakes": (
        "member_no",
        lambda d: {"name": d.names(alike := d.any(100)), "member_no": d.ids(d.row), "sex": d.sex(alike)},
    ),
    "a customer id for each order": (
        "customer_unique_id",
        lambda d: {"customer_id": d.row, "customer_unique_id": d.ids(d.person), "sex": d.sex(d.person)},
    ),
    "people in households": (
        "pid",
        lambda d: {"hhid": d.person // 3, "pid": d.person, "sex": d.sex(d.person), "pernum": d.person % 3 + 1},
    ),
    "a panel with no traits": (
        "nr",
        lambda d: {"hours": d.any(60), "nr": d.ids(BY_PERSON), "year": d.place_in(BY_PERSON) + 1990},
    ),
    "stays within patients, with no telling name": (
        "b",
        lambda d: {
            "a": d.ids(d.stay),
            "b": d.ids(d.person),
            "c": d.sex(d.person),
            "yob": d.of(d.person, range(1930, 2000)),
        },
    ),
    "a row number beside an odd name": ("q7", lambda d: {"id": d.row, "q7": d.person + 1, "sex": d.sex(d.person)}),
    "a small study": (
        "Subject",
        lambda d: {"Reaction": d.any(500), "Days": (d.row - 1) % 120, "Subject": 308 + (d.row - 1) // 120},
    ),
    "marks by subject": ("student", lambda d: {"subject": d.of(d.row, ["Art", "Music", "Maths"]), "student": d.person}),
    "thousands marks": ("client_nr", lambda d: {"client_nr": [f"{who * 37:,}" for who in d.person], "n": d.any(9)}),
    "another language": ("Kundennummer", lambda d: {"Artikelnummer": d.any(2000), "Kundennummer": d.person}),
    "only an e-mail address": ("to", lambda d: {"id": d.row, "to": [f"p{who}@example.org" for who in d.person]}),
    "things": (None, sales),
    "wards, doctors and postcodes": (
        None,
        lambda d: {
            "ward_id": np.sort(d.any(40)),
            "doctor_id": d.any(90),
            "zip": 10_000 + d.any(900),
            "cost": d.any(999),
        },
    ),
    "a code named for customers": (None, lambda d: {"customer_code": d.any(26), "cost": d.any(999)}),
    "a survey's weight": (None, lambda d: {"fnlwgt": d.ids(d.person), "sex": d.sex(d.person), "age": d.any(70)}),
    "pupils in classes": (None, lambda d: {"kl": BY_PERSON, "seat": d.place_in(BY_PERSON), "sex": d.sex(d.row)}),
}
UNCLEAR = {
    "two kinds of people": (["sender_id", "customer_id"], lambda d: {"sender_id": d.any(500), "customer_id": d.person}),
    "ids in an unknown language": (
        ["bidhaa_id", "mteja_id"],
        lambda d: {"bidhaa_id": d.any(700), "mteja_id": d.person},
    ),
    "the lines of orders": (["order_id"], lambda d: {"order_id": d.stay, "line": d.place_in(d.stay), "qty": d.any(5)}),
    "numbered lines within something larger": (
        ["k_id", "m_id"],
        lambda d: {"k_id": d.stay, "pos": d.place_in(d.stay), "m_id": d.person},
    ),
    "a household's members": (["hh_id"], lambda d: {"hh_id": d.stay, "sex": d.sex(d.row), "age": d.any(80)}),
}


@pytest.mark.parametrize("case", CLEAR)
def test_a_clear_file_gets_its_person_and_lists_as_proposed(save, tmp_path, case):
    person, columns = CLEAR[case]
    proposal = propose(file := save(csv(columns(Draw()))))
    assert (proposal.suggested_person, proposal.candidates, proposal.needs_answer) == (person, [], False)
    assert ingest(file, proposal.advised(), tmp_path / "out").partitions


@pytest.mark.parametrize("case", UNCLEAR)
def test_an_unclear_file_gets_a_question_and_is_refused_as_proposed(save, tmp_path, case):
    names, columns = UNCLEAR[case]
    proposal = propose(file := save(csv(columns(Draw()) | {"spent": np.arange(ROWS) % 97 / 4})))
    assert proposal.suggested_person is None
    assert {each.column for each in proposal.candidates} == set(names)
    assert proposal.needs_answer
    assert not {field.name for field in proposal.advised().fields} & set(names)
    with pytest.raises(InputError, match=f'"{proposal.candidates[0].column}" may be a person'):
        ingest(file, proposal.advised(), tmp_path / "out")


def test_a_name_in_two_columns_is_asked_about_only_if_it_repeats_whole(save):
    d = Draw()
    last = [f"Mc{'aeiou'[who % 5]}{'bdgklmnprs'[who // 5 % 10]}{'tvxyz'[who // 50 % 5]}" for who in d.person]
    for owners, asked in ((d.person, ["Last name"]), (d.row, [])):
        columns = {"First name": d.of(owners, ["Ann", "Bob", "Cy", "Di", "Ed"]), "Last name": last, "paid": d.any(9)}
        assert [each.column for each in propose(save(csv(columns))).candidates] == asked


def test_a_candidate_says_what_it_would_mean(save):
    d = Draw()
    columns = {"hh_id": BY_PERSON, "line": d.place_in(BY_PERSON), "town": d.sex(BY_PERSON) + "x", "sex": d.sex(d.row)}
    assert propose(save(csv(columns))).candidates[0].meaning == (
        '600 people in 2,400 rows, up to 4 each; one row for each "line"; always the same "town"; '
        'not always the same "sex"'
    )


def test_a_panel_sorted_by_year_is_found_beyond_the_sample(save, monkeypatch):
    monkeypatch.setattr(samples, "_SAMPLE_CELLS", 1_200)
    monkeypatch.setattr(csv_table, "CELLS_A_BATCH", 1_200)
    d = Draw()
    file = save(csv({"inc": d.any(50), "v2": d.ids(BY_YEAR), "year": np.sort(BY_YEAR % WAVES), "sex": d.sex(BY_YEAR)}))
    assert propose(file).suggested_person == "v2"


def test_ids_are_dropped_while_codes_of_few_things_and_measures_stay(save):
    d = Draw()
    ids = {"stay_id": d.stay, "product_id": d.any(5000), "doctor_id": d.any(50), "InvoiceNo": d.stay + 536_365}
    counts = {name: d.rng.geometric(0.02, ROWS) for name in ("login_count", "phone_calls", "mobile", "num_visits")}
    kept = {"ward_id": d.any(24), "store_id": d.any(300), "income": d.ids(d.person), **counts}
    schema = propose(save(csv({"client_nr": d.person, **ids, **kept}))).advised()
    assert (schema.person, [field.name for field in schema.columns]) == ("client_nr", list(kept))
    assert {schema[name].type for name in counts} == {"integer"}


@pytest.mark.parametrize(("step", "is_trail"), [(0.0001, True), (None, False)])
def test_events_with_places_are_a_table_but_a_trail_needs_its_owner(save, tmp_path, step, is_trail):
    d = Draw()
    north = d.row * step if step else d.rng.random(ROWS) / 10
    times = np.datetime64("2024-05-01T00:00:00") + d.row * 60
    file = save(csv({"idNum": d.row, "date": times, "lat": 45 + north, "long": north - 93, "problem": d.any(3)}))
    proposal = propose(file)
    assert proposal.suggested_person is None
    assert (proposal.needs_answer, proposal.suggested_mobility is not None) == (is_trail, is_trail)
    if is_trail:
        with pytest.raises(InputError, match="follow one trail"):
            ingest(file, proposal.advised(), tmp_path / "out")
    else:
        assert ingest(file, proposal.advised(), tmp_path / "out").partitions


@pytest.mark.parametrize(
    ("noun", "names"),
    [
        (Noun.PERSON, ["CUSTID", "Patient No.", "id_cliente", "num_client", "klantnr", "ID клиента", "用户ID", "pidp"]),
        (Noun.ANYONE, ["id", "idcode", "case.id", "Study ID"]),
        (Noun.THING, ["PULocationID", "customer_zip_code", "patient_type_id", "product name"]),
        (Noun.MEASURE, ["customer_age", "visitors", "number_of_customers", "HHweight"]),
        (Noun.BYSTANDER, ["ManagerID", "referring_patient_id"]),
        (Noun.UNKNOWN, ["paid", "IND", "new_customer"]),
    ],
)
def test_what_names_mean(noun, names):
    assert {name: meaning(name).noun for name in names} == dict.fromkeys(names, noun)
