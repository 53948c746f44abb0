import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from marketplace.cli import stoa
from mechanisms.errors import InputError
from mechanisms.privacy.budget import Terms
from mechanisms.products.synthetic_table.mixture import marginal
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE, RowOptions
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.free_sample import dummy_csv
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples
from tests.support import table_measures
from tests.support.machine import real_data


def copy_of(folder, frame, schema, **settings):
    out = samples.trial("synthetic-table", samples.saved(frame, folder / "t.csv"), schema, folder / "out", **settings)
    return pd.read_csv(out / "data.csv")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    copy_of(folder, samples.customers(10_000), samples.schema())
    return folder / "out"


def test_the_copy_keeps_relations_spikes_and_missing_values(release):
    copy = pd.read_csv(release / "data.csv")
    assert len(copy) == pytest.approx(20_000, rel=0.05)
    assert copy.spend.isna().mean() == pytest.approx(0.1, abs=0.02)
    assert (copy.spend == 0).mean() == pytest.approx(0.45, abs=0.04)
    assert copy.groupby("plan").spend.median().tolist() == pytest.approx([0, 150, 300], abs=20)


def test_the_copy_has_the_schemas_types_and_invents_no_missing_or_other_values(release):
    copy = pd.read_parquet(release / "data.parquet")
    assert list(copy) == ["id", "plan", "age", "spend", "day"]
    assert set(copy.plan) == {"basic", "plus", "pro"}
    assert copy.age.dtype == np.int64
    assert copy.age.between(18, 90).all()
    assert {day.year for day in copy.day} == {2024}


def test_people_get_fresh_ids_and_as_many_rows_as_real_ones(release):
    ids = pd.read_csv(release / "data.csv").id
    assert ids.min() == 1
    assert (ids.value_counts() == 2).mean() > 0.9


def test_the_manifest_states_the_guarantee_and_steps_that_fit_it(release):
    manifest = json.loads((release / "release.json").read_text())
    assert (manifest["unit"], manifest["epsilon"], manifest["delta"]) == ("person", 1, 1e-9)
    assert 0.99 < sum(step["rho"] for step in manifest["steps"]) / Terms().cost(Decimal(1)).amount <= 1


def test_more_rows_come_from_the_saved_model_and_follow_its_marginals(release, tmp_path):
    derive_release(SYNTHETIC_TABLE, RowOptions(rows=200_000), release, 1, tmp_path, {})
    copy, model = pd.read_csv(tmp_path / "data.csv"), TableModel.load(release)
    plan, age = model.columns[:2]
    cells = plan.merged[copy.plan.map({"basic": 0, "plus": 1, "pro": 2})], age.merged[copy.age - 18]
    drawn = pd.crosstab(*cells).to_numpy() / 200_000
    assert np.abs(drawn - marginal([plan.factor, age.factor], (0, 1))).sum() / 2 < 0.01


@pytest.mark.parametrize("delta", [0, 1e-9])
@pytest.mark.parametrize("people", [1, 50])
def test_a_tiny_table_still_gives_a_release(tmp_path, people, delta):
    assert len(copy_of(tmp_path, samples.customers(people), samples.schema(), delta=delta, rows=7)) == 7


def test_odd_columns_keep_their_types_and_text_stays_text(tmp_path):
    fields = [
        {"name": "a.b", "constraints": {"enum": ["=1+1", "-1"]}},
        {"name": "flag", "type": "boolean"},
        {"name": "same", "type": "number", "constraints": {"minimum": 2.5, "maximum": 2.5}},
        {"name": "none", "type": "integer", "constraints": {"minimum": 0, "maximum": 10**12}},
        {"name": "at", "type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2024-01-02"}},
    ]
    rows = {"a.b": ["=1+1", "-1"] * 2000, "flag": "yes", "same": 2.5, "none": "", "at": "2024-01-01T10:00:00+02:00"}
    copy = copy_of(tmp_path, pd.DataFrame(rows), Schema.parse({"fields": fields}), epsilon=5)
    assert set(copy["a.b"]) == {"'=1+1", "-1"}
    assert set(pd.read_parquet(tmp_path / "out/data.parquet")["a.b"]) == {"=1+1", "-1"}
    assert min(copy.flag.mean(), (copy.same == 2.5).mean(), copy.none.isna().mean()) > 0.95
    assert pd.to_datetime(copy["at"]).between("2024-01-01T07:45Z", "2024-01-01T08:15Z").mean() > 0.9


def test_a_table_of_one_column_works(tmp_path):
    schema = Schema.parse({"fields": [samples.SCHEMA["fields"][2]], "privacy": {"eachRowIsAPerson": True}})
    assert copy_of(tmp_path, samples.customers(), schema).age.mean() == pytest.approx(43.5, abs=1.5)


@pytest.mark.parametrize("options", [{"rows": 0}, {"rows": 10**9}, {"rows": True}, {"target": "id"}, {"colour": 1}])
def test_bad_options_are_refused_by_name(options):
    with pytest.raises(InputError, match=next(iter(options))):
        SYNTHETIC_TABLE.parse_options(options, samples.schema())


def test_dummy_rows_lie_in_the_public_domain(tmp_path):
    (tmp_path / "dummy.csv").write_bytes(dummy_csv(samples.schema()))
    dummy = pd.read_csv(tmp_path / "dummy.csv")
    assert set(dummy.plan) == {"basic", "plus", "pro"}
    assert dummy.day.str.startswith("2024-").all()


@pytest.mark.parametrize(("epsilon", "says"), [("1", "Wrote"), ("nan", "epsilon must be")])
def test_stoa_try(tmp_path, epsilon, says):
    file = samples.saved(samples.customers(), tmp_path / "t.csv")
    (tmp_path / "s.json").write_text(json.dumps(samples.SCHEMA))
    arguments = [
        file,
        "--schema",
        tmp_path / "s.json",
        "--epsilon",
        epsilon,
        "--set",
        "rows=5",
        "--out",
        tmp_path / "o",
    ]
    result = CliRunner().invoke(stoa, ["try", "synthetic-table", *map(str, arguments)])
    assert says in result.output
    assert (tmp_path / "o/data.csv").exists() is (result.exit_code == 0) is (epsilon == "1")


def test_adult_is_copied_far_better_than_by_shuffling(tmp_path):
    file, schema_file = real_data("tables/adult")
    schema = Schema.parse(schema_file.read_bytes())
    copy = table_measures.read_synthetic(samples.trial("synthetic-table", file, schema, tmp_path) / "data.csv")
    real = table_measures.read_real(file, schema)
    assert table_measures.k_way_error(*(table_measures.binned(each, schema) for each in (real, copy)), 2) < 0.04
