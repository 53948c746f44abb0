import sys
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from mechanisms.joint import steps
from mechanisms.joint.curator import BadAnswerError, JointCurator
from mechanisms.joint.running import joint_budget
from mechanisms.joint.schemas import joint_products
from mechanisms.joint.steps import StepAnswer
from mechanisms.privacy.audit import AuditError, replay_audit
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Sensitivity
from mechanisms.products.registry import PRODUCTS
from mechanisms.products.synthetic_table import mixture
from mechanisms.products.synthetic_table.synthesizer import Draft
from mechanisms.releases.deriving import derive_release
from mechanisms.releases.manifest import read_manifest
from tests.mechanisms.products.synthetic_mobility import samples as traces
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import NoNoise, SeededNoise
from tests.support.owners import LocalOwner, guarantee, release_jointly, stored
from tests.support.table_orders import LINEAR, LOGISTIC, STATISTICS, options_for

TABLE, CLUSTERS = PRODUCTS["synthetic-table"], PRODUCTS["clusters"]
PLANS = Marginal((Axis("plan"),))


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    monkeypatch.setattr(mixture, "COMPONENTS", 16)


@pytest.fixture(scope="module")
def pooled():
    return samples.customers(3000)[::2]


@pytest.fixture(scope="module")
def parts(pooled, tmp_path_factory):
    """Each of three owners has one plan, so only the whole shows how spending follows it."""
    folder, plans = tmp_path_factory.mktemp("parts"), pooled.groupby("plan")
    return [stored(samples.saved(part, folder / "part.csv"), samples.schema(), folder) for _, part in plans]


def owners_of(parts, epsilon=8, deltas=(1e-9,) * 3):
    return [LocalOwner(part, guarantee(epsilon, deltas[n]), SeededNoise(n)) for n, part in enumerate(parts)]


def curator_of(owners, alter=lambda answers: answers):
    budget = joint_budget([owner.guarantee.budget for owner in owners])
    schema = owners[0].mapper.schema

    def ask(step):
        return alter([owner.answer(step, TABLE) for owner in owners])

    return JointCurator(schema, budget, ask, TABLE.joint_queries), budget


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_the_stated_noise_is_that_of_all_owners_together(parts, delta):
    curator, budget = curator_of(owners_of(parts, "0.1", [delta] * 3))
    measured = curator.measure(Marginal((Axis("age", tuple(map(float, range(100, 20_100)))),)), budget)
    noise = measured.values[1:]
    assert noise.var() == pytest.approx(measured.variance, rel=0.05)
    assert np.abs(noise).mean() == pytest.approx(measured.noise.mean_error, rel=0.03)
    assert np.mean(noise > measured.noise.exceeded(0.02)) == pytest.approx(0.02, rel=0.2)


def test_answers_add_up_over_as_many_steps_as_owners_need(parts, monkeypatch):
    monkeypatch.setattr(steps, "MAX_PASSES", 2)
    owners = [LocalOwner(part, guarantee(1), NoNoise()) for part in parts]
    curator, budget = curator_of(owners)
    measured = curator.measure_each([PLANS] * 5, budget.split(*[1] * 5))
    assert [each.values.sum() for each in measured] == [3000] * 5
    assert len(owners[0].journal.entries) == 3


@pytest.mark.parametrize(
    ("last", "cause"),
    [
        ([], "2 answers from 3"),
        ([StepAnswer(number=1, values=[[0] * 5])], "wrong shape"),
        ([StepAnswer(number=0, values=[[0]])], "wrong shape"),
        ([StepAnswer(number=0, values=[[0] * 5] * 2)], "wrong shape"),
        ([StepAnswer(number=0, values=[[-(2**63)] * 5])], "impossibly large"),
    ],
)
def test_an_answer_that_does_not_fit_is_refused(parts, last, cause):
    curator, budget = curator_of(owners_of(parts), lambda answers: answers[:2] + last)
    with pytest.raises(BadAnswerError, match=cause):
        curator.measure(PLANS, budget)


def test_a_joint_table_keeps_a_relation_that_no_owner_has_and_a_retry_ignores_the_fit(parts, tmp_path, monkeypatch):
    owners = owners_of(parts)
    release_jointly(TABLE, {"marginals": "age, day"}, owners, tmp_path / "first")
    spend = pd.read_csv(tmp_path / "first/data.csv").groupby("plan").spend.median()
    assert spend[["basic", "plus", "pro"]].tolist() == pytest.approx([0, 150, 300], abs=20)

    monkeypatch.setattr(mixture.Fitter, "fit", lambda *given: None)  # far more than another processor would change
    release_jointly(TABLE, {"marginals": "age, day"}, owners, tmp_path / "retry")
    assert read_manifest(tmp_path / "retry") == read_manifest(tmp_path / "first")

    tree = PRODUCTS["decision-tree"]
    options = tree.derivation_from(TABLE.name).parse_options({"label": "plan", "depth": 1}, samples.schema())
    derive_release(tree, options, tmp_path / "first", 0, tmp_path / "tree", {})
    assert read_manifest(tmp_path / "tree").joint == read_manifest(tmp_path / "first").joint


def share_held(lines, exact):
    return np.mean((lines.low <= exact) & (exact <= lines.high))


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_joint_statistics_hold_the_pooled_answers_only_if_every_owners_noise_is_counted(
    parts, pooled, tmp_path, monkeypatch, delta
):
    rows = pd.concat([pooled] * 3, ignore_index=True)
    weeks = rows.groupby(rows.day.dt.to_period("W").dt.start_time)
    exact = pd.DataFrame({"rows": weeks.size(), "sum:spend": weeks.spend.sum(), "mean:age": weeks.age.mean()})
    exact = exact.assign(**{"median:age": weeks.age.median()})

    def held():
        options = {"by": "day:week", "measures": list(exact)}
        release_jointly(PRODUCTS["statistics"], options, owners_of(parts * 3, 8, [delta] * 9), tmp_path)
        lines = pd.read_csv(tmp_path / "statistics.csv", index_col="day").loc[exact.index.astype(str)]
        return {name: share_held(lines[lines.measure == name], exact[name].to_numpy()) for name in exact}

    assert min(held().values()) >= 0.88
    bought = Noise.bought
    monkeypatch.setattr(Noise, "bought", lambda budget, sensitivity: bought(replace(budget, owners=1), sensitivity))
    assert min(held().values()) < 0.8


@pytest.mark.parametrize("delta", [0, 1e-9])
def test_a_joint_regression_holds_the_pooled_coefficients_that_no_owner_could_find(parts, pooled, tmp_path, delta):
    release_jointly(PRODUCTS["regression"], LINEAR, owners_of(parts, 8, [delta] * 3), tmp_path)
    lines, rows = pd.read_csv(tmp_path / "coefficients.csv"), pooled[pooled.day >= "2024-02"].dropna()
    terms = np.column_stack([np.ones(len(rows)), rows.plan == "plus", rows.plan == "pro", rows.age])
    assert share_held(lines, np.linalg.lstsq(terms, rows.spend)[0]) == 1
    assert 100 < lines.low[1] < lines.high[1] < lines.low[2]


@pytest.mark.parametrize(
    ("deltas", "composed"), [((0, 0, 0), [2, 3]), ((1e-9,) * 3, [1.44, 1.78]), ((1e-6, 1e-9, 1e-9), [1.66, 1.97])]
)
def test_the_manifest_states_each_guarantee_and_the_composed_ones(parts, tmp_path, deltas, composed):
    release_jointly(CLUSTERS, {"k": 1}, owners_of(parts, 1, deltas), tmp_path)
    joint = read_manifest(tmp_path).joint
    assert [(each.epsilon, each.delta) for each in joint.datasets] == [(1, delta) for delta in deltas]
    assert [(each.person_in, each.delta) for each in joint.composed] == [(2, min(deltas)), (3, min(deltas))]
    assert [each.epsilon for each in joint.composed] == pytest.approx(composed, abs=0.02)


@pytest.mark.parametrize("name", joint_products())
def test_a_quote_expects_more_error_from_more_owners_of_the_same_people(name):
    product, paid = PRODUCTS[name], guarantee(1).budget
    schema = samples.schema() if "table" in product.takes else traces.schema()
    options = product.parse_options(options_for(name), schema)
    one, three = (product.expected_error(schema, joint_budget([paid] * n), 5000, options) for n in (1, 3))
    assert one.value < three.value < 2 * one.value


def write_model(model, options, rng, out):
    """All that a product's files are made from, and much quicker to write."""
    model = model.tables.finish(rng) if isinstance(model, Draft) else model
    with np.printoptions(threshold=sys.maxsize):
        (out / "model").write_text(repr(model))


def audit(folder, name, options, delta):
    """The audited owner is one of two. Its person moves its own sums, and nothing else may change."""
    if "table" not in PRODUCTS[name].takes:
        schema, frame, extra = traces.schema(), traces.commuters(60, 12), traces.EXTREME_PEOPLE["very many rows"]
    else:
        schema, frame, extra = samples.schema(), samples.customers(300), samples.EXTREME_PEOPLE["very many rows"]
    files = samples.saved(frame, folder / "without.csv"), samples.saved(frame, folder / "with.csv", extra)
    mappers, paid = {file: stored(file, schema, folder) for file in files}, guarantee(2, delta)

    product = replace(PRODUCTS[name], write=write_model)

    def run(file, source, new_journal, out):
        other = LocalOwner(mappers[files[0]], paid, SeededNoise(1))
        release_jointly(
            product,
            options,
            [other, replace(other, mapper=mappers[file], source=source, journal=new_journal())],
            out,
        )

    replay_audit(run, *files, paid.budget, 0, SeededNoise())


@pytest.mark.parametrize(
    ("name", "options", "delta"),
    [
        ("zone-counts", {"zones": 4}, 1e-9),
        ("clusters", {}, 0),
        ("synthetic-table", {}, 1e-9),
        ("statistics", STATISTICS, 0),
        ("regression", LOGISTIC, 1e-9),
        ("synthetic-mobility", {}, 1e-9),
        ("synthetic-mobility", {"method": "dp-where"}, 0),
    ],
)
def test_every_joint_product_passes_the_audit(tmp_path, name, options, delta):
    assert audit(tmp_path, name, options, delta) is None


def test_the_audit_catches_an_owner_that_understates_a_sensitivity(tmp_path, monkeypatch):
    monkeypatch.setattr(
        "mechanisms.products.clusters.offsets.Offsets.sensitivity", lambda query, schema: Sensitivity(1, 1)
    )
    with pytest.raises(AuditError, match="past its stated"):
        audit(tmp_path, "clusters", {}, 0)
