import json
import shutil
from decimal import Decimal
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.special import ndtr
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import mutual_info_score

from marketplace.cli import stoa
from mechanisms.errors import InputError
from mechanisms.products.attribute_ranking.classifiers import _regress
from mechanisms.products.attribute_ranking.gains import strength
from mechanisms.products.attribute_ranking.options import RankingOptions
from mechanisms.products.attribute_ranking.product import ATTRIBUTE_RANKING
from mechanisms.products.attribute_ranking.synthetic import read_tables
from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.decision_tree.product import DECISION_TREE, ShapeOptions
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.output import write_rows
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples
from tests.support.ranking_measures import calibration_error


def category(name, values):
    return {"name": name, "constraints": {"enum": list(values)}}


def ranking_in(release):
    return json.loads((release / "ranking.json").read_bytes())


def derive(table, out, **options):
    derive_release(ATTRIBUTE_RANKING, RankingOptions(label="plan", **options), table, 0, out, {})
    return ranking_in(out)


def rank(release, file):
    return CliRunner().invoke(stoa, ["rank", str(release), str(file)])


@pytest.fixture(scope="module")
def bought(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bought")
    file = samples.saved(samples.customers(), folder / "raw.csv")
    samples.trial("synthetic-table", file, samples.schema(), folder / "table", epsilon=4)
    samples.trial("attribute-ranking", file, samples.schema(), folder / "direct", label="plan", k=1)
    derive(folder / "table", folder / "derived", k=1)
    return folder


@pytest.mark.parametrize("way", ["direct", "derived"])
def test_the_attribute_that_drives_the_label_comes_first_with_coherent_chances(bought, way):
    stated = ranking_in(bought / way)
    assert list(stated) == ["be_top_k", "be_larger"]
    assert stated["be_top_k"]["spend"] > 0.95
    for a, b in permutations(["age", "spend", "day"], 2):
        assert stated["be_larger"][a][b] + stated["be_larger"][b][a] == pytest.approx(1)


def test_rank_reproduces_a_derived_release_from_its_source(bought):
    assert json.loads(rank(bought / "derived", bought / "table/data.csv").output) == ranking_in(bought / "derived")


def test_rank_runs_a_direct_release_on_the_file_that_it_is_given(bought, tmp_path):
    assert json.loads(rank(bought / "direct", bought / "table/data.csv").output)["be_top_k"]["spend"] > 0.95
    frame = pd.read_csv(bought / "table/data.csv")
    frame.assign(spend=1, age=20 + 30 * (frame.plan == "basic")).to_csv(tmp_path / "other.csv", encoding="utf-8-sig")
    assert json.loads(rank(bought / "direct", tmp_path / "other.csv").output)["be_larger"]["age"]["spend"] > 0.5


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is empty"),
        ("plan,age\npro,20\n", 'no column "spend"'),
        ("plan,age,spend,day\n", "no row"),
        ("plan,age,spend,day\npro,old,1,2024-01-01\n", '"age" has values that are no integer, such as "old"'),
    ],
)
def test_rank_names_what_is_wrong_with_a_file(bought, tmp_path, text, cause):
    (tmp_path / "data.csv").write_text(text)
    assert cause in rank(bought / "direct", tmp_path / "data.csv").output


def test_rank_refuses_a_release_of_another_product(bought):
    assert "attribute-ranking release" in rank(bought / "table", bought / "table/data.csv").output


def test_attributes_never_measured_against_the_label_come_out_less_sure(bought, tmp_path):
    (tmp_path / "release.json").write_bytes((bought / "table/release.json").read_bytes())
    model = json.loads((bought / "table/model.json").read_bytes())
    pd.read_parquet(bought / "table/data.parquet").assign(
        spend=lambda frame: frame.spend.where(frame.index % 4 == 0, frame.spend.to_numpy()[::-1])
    ).to_parquet(tmp_path / "data.parquet", index=False)
    sure = []
    for measured in ([["plan", "age", "spend", "day"]], []):
        (tmp_path / "model.json").write_text(json.dumps(model | {"measured": measured}))
        sure.append(derive(tmp_path, tmp_path / "out")["be_larger"]["spend"]["age"])
    assert sure[0] > sure[1] + 0.05


def after_step(step, bought, folder):
    """A ranking derived from the table, had that ended with this step."""
    table = shutil.copytree(bought / "table", folder / "table")
    manifest = json.loads((table / "release.json").read_bytes())
    (table / "release.json").write_text(json.dumps(manifest | {"steps": [*manifest["steps"], step]}))
    return derive(table, folder / "out", k=1)


def test_a_derived_ranking_takes_its_noise_from_the_counts_and_not_from_later_steps(bought, tmp_path):
    step = {"step": "combinations of values that may never occur", "rho": 1e-12}
    assert after_step(step, bought, tmp_path) == ranking_in(bought / "derived")


def test_a_wish_with_a_large_budget_makes_a_derived_ranking_no_surer(bought, tmp_path):
    after_step({"step": "counts of plan × age", "rho": 10}, bought, tmp_path)
    wished, plain = (json.loads((at / "attributes.json").read_bytes()) for at in (tmp_path / "out", bought / "derived"))
    assert wished["spread"] == pytest.approx(plain["spread"], rel=0.02)


def test_rankings_and_trees_derive_from_a_table_of_histories(tmp_path):
    rng = np.random.default_rng(0)
    person, plan = np.repeat(np.arange(3000), 3), np.repeat(rng.integers(2, size=3000), 3)
    frame = pd.DataFrame({"id": person, "plan": plan, "town": plan, "mood": rng.integers(2, size=len(plan))})
    fields = [{"name": "id"}, *(category(name, "01") for name in ("plan", "town", "mood"))]
    schema = Schema.parse({"fields": fields, "privacy": {"person": "id"}})
    table = samples.trial("synthetic-table", samples.saved(frame, tmp_path / "raw.csv"), schema, tmp_path / "table", 4)
    assert derive(table, tmp_path / "ranking")["be_larger"]["town"]["mood"] > 0.95
    assert json.loads((tmp_path / "ranking/attributes.json").read_bytes())["measured"][0]
    derive_release(DECISION_TREE, ShapeOptions(label="plan"), table, 0, tmp_path / "tree", {})
    assert Tree.load(tmp_path / "tree").root.column == "town"


def test_noise_does_not_lift_an_attribute_of_many_values(tmp_path):
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=8000)
    frame = pd.DataFrame({"y": label, "weak": label ^ (rng.random(8000) < 0.25), "many": rng.integers(60, size=8000)})
    schema = Schema.parse({"fields": [category("y", "01"), category("weak", "01"), category("many", range(60))]})
    file = samples.saved(frame, tmp_path / "raw.csv")
    out = samples.trial("attribute-ranking", file, schema, tmp_path / "out", Decimal("0.05"), 0, label="y")
    assert ranking_in(out)["be_larger"]["weak"]["many"] > 0.8


def test_a_lone_attribute_of_almost_no_rows_is_on_top(tmp_path):
    schema = Schema.parse({"fields": [category("y", "ab"), category("x", "c")]})
    (tmp_path / "raw.csv").write_text("y,x\na,c\n")
    out = samples.trial("attribute-ranking", tmp_path / "raw.csv", schema, tmp_path / "out", label="y")
    assert ranking_in(out) == {"be_top_k": {"x": pytest.approx(1)}, "be_larger": {"x": {}}}


def test_a_synthetic_table_is_read_as_it_was_written(tmp_path):
    times = {"minimum": "2024-01-01T00:00:00", "maximum": "2024-01-11T00:00:00"}
    fields = [category("=y", ["=a", "b\nc"]), {"name": "flag", "type": "boolean"}]
    schema = Schema.parse({"fields": [*fields, {"name": "at", "type": "datetime", "constraints": times}]})
    rng = np.random.default_rng(0)
    label, flag, day = rng.integers(2, size=200), rng.integers(3, size=200), rng.integers(11, size=200)
    at = np.where(day == 10, np.nan, schema.limits("at")[0] + day * 86_400)
    write_rows(schema, [{"=y": label, "flag": flag, "at": at}], tmp_path)
    gains = [strength(table) ** 2 for table in read_tables(tmp_path / "data.csv", schema, "=y")]
    assert gains == pytest.approx([mutual_info_score(flag, label), mutual_info_score(day, label)])


@pytest.mark.parametrize(
    "options", [{}, {"label": "nothing"}, {"label": "age"}, {"label": "plan", "k": 0}, {"label": "plan", "k": 4}]
)
def test_bad_options_are_refused_from_the_schema(options):
    with pytest.raises(InputError, match=r"^(label|k): "):
        ATTRIBUTE_RANKING.parse_options(options, samples.schema())


def test_calibration_error_is_the_gap_between_confidence_and_right_claims():
    assert calibration_error([(0.9, True), (0.1, True)]) == pytest.approx(0.4)


def test_the_classifiers_regression_is_scikit_learns():
    rng, gaps = np.random.default_rng(0), np.linspace(-3, 3, 24)
    features = rng.normal(size=(3_000, 3)) * [3, 0.05, 0]
    answers = features @ [1.5, 9, 0] + rng.logistic(size=len(features)) > 0
    rows = np.vstack([features, *[np.outer(gaps, [1, 0, 0])] * 2])
    weights = np.r_[np.ones(len(answers)), 8 * ndtr(gaps), 8 * ndtr(-gaps)]
    peer = LogisticRegression(fit_intercept=False).fit(rows, np.r_[answers, np.repeat([True, False], 24)], weights)
    assert _regress(features, answers) == pytest.approx(peer.coef_[0], rel=1e-3)
