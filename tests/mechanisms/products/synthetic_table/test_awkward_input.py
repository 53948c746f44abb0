"""Kinds of input that trip up synthesizers, each from the file through proposal, ingest and listing to the copy."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.privacy.budget import Terms
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING, rank_file
from mechanisms.products.registry import find_product
from mechanisms.releases.deriving import derive_release
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support.noise_sources import SeededNoise

PEOPLE = 4000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def saved(folder, columns, header=True):
    pd.DataFrame(columns).to_csv(folder / "raw.csv", index=False, header=header)
    return folder / "raw.csv"


def copied(file, schema=None, product="synthetic-table", **options):
    """The copy as text, and the provider's notes. By default the provider takes all of the proposal's advice."""
    schema, out = schema or propose(file).advised(), file.parent / "out"
    notes = run_trial(
        find_product(product), file, schema, Decimal(2), Terms(), options, out, source=SeededNoise(), seed=0
    )
    return pd.read_csv(out / "data.csv", dtype=str, keep_default_na=False), " ".join(notes)


def inspected(file):
    result = CliRunner().invoke(stoa, ["inspect", str(file)])
    assert result.exit_code == 0, result.output
    return result.output


def walk(**more):
    times = [f"2024-03-01T10:{minute:02}:00Z" for minute in range(50)]
    return {**more, "time": times, "lat": np.linspace(40.7, 40.8, 50).round(5), "lon": -74.01}


def test_a_small_table_of_required_columns_gets_a_copy_with_nothing_missing(tmp_path, rng):
    fields = [
        {"name": "plan", "constraints": {"required": True, "enum": ["a", "b"]}},
        {"name": "age", "type": "integer", "constraints": {"required": True, "minimum": 18, "maximum": 90}},
        {"name": "paid", "type": "boolean", "constraints": {"required": True}},
    ]
    file = saved(tmp_path, {"plan": rng.choice(["a", "b"], 20), "age": rng.integers(18, 90, 20), "paid": True})
    copy, _ = copied(file, Schema.parse({"fields": fields}), rows=2000)
    assert copy.shape == (2000, 3)
    assert (copy != "").all(axis=None)


def test_a_table_with_no_numeric_column_keeps_its_relation(tmp_path, rng):
    pet = rng.choice(["cat", "dog"], PEOPLE)
    copy, _ = copied(saved(tmp_path, {"pet": pet, "sound": np.where(pet == "cat", "purr", "bark")}))
    assert (copy.pet + copy.sound).isin(["catpurr", "dogbark"]).mean() > 0.95


def test_a_table_with_only_numeric_columns_keeps_its_relation(tmp_path, rng):
    height = rng.normal(170, 10, PEOPLE)
    copy, _ = copied(saved(tmp_path, {"height": height.round(1), "weight": (height - 100).astype(int)}))
    assert copy.height.astype(float).corr(copy.weight.astype(int)) > 0.7


def test_too_few_people_are_refused_with_each_column_and_the_way_out(tmp_path, rng):
    file = saved(tmp_path, {"plan": rng.choice(["a", "b"], 12), **{f"x{at}": rng.random(12) for at in range(4)}})
    with pytest.raises(InputError, match=r'"plan" has too few.*Declare its categories.*"x0".*Declare its bounds.*"x3"'):
        copied(file)


def test_blank_and_repeated_names_each_keep_their_own_values(tmp_path):
    file = saved(tmp_path, [["a", "b", "c"]] * PEOPLE, header=["", "pet", "pet"])
    copy, _ = copied(file)
    assert copy.mode().to_dict("records") == [{"column 1": "a", "pet (1)": "b", "pet (2)": "c"}]


def test_leading_zeros_make_no_second_person_and_stay_in_codes(tmp_path, rng):
    ids = [f"{number:0{width}}" for number in range(PEOPLE // 2) for width in (5, 6)]
    copy, notes = copied(saved(tmp_path, {"customer_id": ids, "zip": rng.choice(["00501", "10001"], PEOPLE)}))
    assert f"of {PEOPLE // 2:,} people" in notes
    assert set(copy.zip) == {"00501", "10001"}
    assert not set(copy.customer_id) & set(ids)


def test_free_text_and_unique_columns_are_proposed_for_dropping_and_never_copied(tmp_path, rng):
    columns = {
        "remark": [f"rang on day {row} about the bill" for row in range(PEOPLE)],
        "receipt": [f"R/{row}/x" for row in range(PEOPLE)],
        "serial": 100_000 + rng.permutation(PEOPLE),
        "income": rng.integers(10_000, 10**7, PEOPLE),
    }
    file = saved(tmp_path, columns)
    proposal = propose(file)
    assert list(proposal.drop) == ["remark", "receipt", "serial"]
    copy, notes = copied(file, proposal.schema)
    assert list(copy) == ["serial", "income"]
    assert 'Left out: Column "remark"' in notes
    assert "free text, remove it" in notes


def test_constant_empty_and_mostly_missing_columns(tmp_path, rng):
    columns = {"word": "x", "whole": 7, "part": 2.5, "empty": ""}
    columns |= {name: np.where(rng.random(PEOPLE) < share, "40", "") for name, share in [("some", 0.1), ("few", 0.003)]}
    file = saved(tmp_path, columns)
    assert propose(file).drop == {"empty": "It is empty."}
    copy, notes = copied(file)
    assert list(copy) == ["word", "whole", "part", "some"]
    assert (copy[["word", "whole", "part"]] == ["x", "7", "2.5"]).mean().min() > 0.97
    assert copy.some.value_counts(normalize=True)[["", "40"]].tolist() == pytest.approx([0.9, 0.1], abs=0.03)
    assert 'Left out: Column "few" has too few people' in notes


@pytest.mark.parametrize("spelling", ["%Y-%m-%dT%H:%M:%S%z", "%d/%m/%Y %H:%M %z"])
def test_times_with_zones_come_back_as_the_same_instants(tmp_path, rng, spelling):
    start = pd.Timestamp("2024-03-12T23:30Z")
    zones = rng.choice(["Asia/Kolkata", "America/New_York", "UTC"], PEOPLE)
    moments = start + pd.to_timedelta(rng.integers(60, size=PEOPLE), "min")
    texts = [moment.tz_convert(str(zone)).strftime(spelling) for moment, zone in zip(moments, zones, strict=True)]
    copy, _ = copied(saved(tmp_path, {"seen": texts}))
    minutes = (pd.to_datetime(copy.seen, format=spelling) - start).dt.total_seconds() / 60
    assert minutes.quantile([0.1, 0.5, 0.9]).tolist() == pytest.approx([6, 30, 54], abs=4)


def test_numbers_far_from_zero_or_lopsided_keep_their_spread(tmp_path, rng):
    columns = {
        "year": rng.integers(1990, 2025, PEOPLE),
        "meter": 10**9 + rng.integers(100, size=PEOPLE),
        "stamp": 1_709_290_000 + rng.integers(86_400, size=PEOPLE),
        "balance": rng.integers(-3, 5001, PEOPLE),
        "debt": rng.uniform(-90_000, 10, PEOPLE).round(2),
    }
    copy, _ = copied(saved(tmp_path, columns))
    for name, real in columns.items():
        gaps = np.quantile(copy[name].astype(float), [0.1, 0.5, 0.9]) - np.quantile(real, [0.1, 0.5, 0.9])
        assert np.abs(gaps).max() < 0.07 * np.ptp(real), name


def test_one_persons_locations_are_seen_as_one_persons_and_not_released(tmp_path):
    file = saved(tmp_path, walk(user="ann"))
    assert "All of it is one person's" in inspected(file)
    with pytest.raises(InputError, match='"time" has too few people'):
        copied(file, product="synthetic-mobility")


def test_locations_with_no_person_column_are_asked_for_one(tmp_path):
    file = saved(tmp_path, walk(member="yes"))
    proposal = propose(file)
    assert proposal.suggested_person is None
    assert "whose each record is" in inspected(file)
    with pytest.raises(InputError, match="needs a person column"):
        Schema.parse(proposal.schema.to_dict() | {"mobility": proposal.suggested_mobility})


def test_rank_reads_a_copy_however_it_was_saved(tmp_path, rng):
    pet = rng.choice(["=cat", "dog", *map(str, range(500))], PEOPLE, p=[0.4, 0.4, *[0.2 / 500] * 500])
    file = saved(tmp_path, {"pet": pet, "indoors": pet == "=cat", "weight": rng.normal(9, 2, PEOPLE).round(1)})
    copy, _ = copied(file)
    assert {"'=cat", "other"} <= set(copy.pet)
    derive_release(ATTRIBUTE_RANKING, RankingOptions(label="indoors"), tmp_path / "out", 0, tmp_path / "ranking", {})
    copy.weight = copy.weight.str.replace(".", ",")
    copy.rename(columns=str.upper).to_csv(tmp_path / "excel.csv", sep=";", index=False, encoding="utf-8-sig")
    forms = "out/data.csv", "out/data.parquet", "excel.csv"
    plain, *others = (rank_file(tmp_path / "ranking", tmp_path / name) for name in forms)
    assert plain["be_larger"]["pet"]["weight"] > 0.9
    assert others == [plain, plain]
