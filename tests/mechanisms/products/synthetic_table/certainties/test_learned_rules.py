import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.joint.steps import Step, check_step
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import Curator, Measurer
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.products.synthetic_table import draft, relations
from mechanisms.products.synthetic_table.certainties.stating import beside
from mechanisms.products.synthetic_table.certainties.words import learned_in_words
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE, TableOptions
from mechanisms.products.synthetic_table.sampler import sample
from mechanisms.releases.output import write_rows
from mechanisms.releases.running import Guarantee, fit_stages, fresh_stages
from mechanisms.schema.model import Schema
from mechanisms.schema.rules import declared_rules
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise

ROWS = 30_000
CATEGORIES = {
    "status": ["single", "married"],
    "discharge": ["home", "care", "other ward", "died"],
    "readmitted": ["no", "yes"],
    "ward": ["north", "south", "east"],
}
LIMITS = {"age": (0, 79), "children": (0, 6), "family": (1, 8)}


def schema(**more):
    fields = [{"name": name, "constraints": {"enum": values}} for name, values in CATEGORIES.items()]
    fields += [
        {"name": name, "type": "integer", "constraints": {"minimum": low, "maximum": high}}
        for name, (low, high) in LIMITS.items()
    ]
    if "privacy" in more:
        fields.append({"name": "id"})
    return Schema.parse({"fields": fields, **more})


def patients():
    """Only those over 16 have a status, the dead are never readmitted, and a family outnumbers its children.

    A ninth of the 4% who went to another ward came back. They are few, and real.
    """
    rng = np.random.default_rng(0)
    age, children = rng.integers(0, 80, ROWS), rng.choice(7, ROWS, p=[0.4, 0.25, 0.18, 0.1, 0.04, 0.02, 0.01])
    discharge = rng.choice(4, ROWS, p=[0.72, 0.21, 0.04, 0.03])
    back = rng.random(ROWS) < np.array([0.45, 0.5, 0.11, 0])[discharge]
    return pd.DataFrame(
        {
            "status": np.where(age > 16, rng.choice(CATEGORIES["status"], ROWS), None),
            "discharge": np.array(CATEGORIES["discharge"])[discharge],
            "readmitted": np.where(back, "yes", "no"),
            "ward": rng.choice(CATEGORIES["ward"], ROWS),
            "age": age,
            "children": children,
            "family": children + rng.integers(1, 3, ROWS),
        }
    )


class Owner(Measurer):
    """As in a joint order: it selects nothing, and answers only what passes an owner's checks."""

    def __init__(self, curator):
        super().__init__(curator.schema, curator.left)
        self._curator = curator

    @property
    def left(self):
        return self._curator.left

    def measure_each(self, queries, budgets):
        for query, budget in zip(queries, budgets, strict=True):
            step = Step(number=0, queries=[query.to_json()], units=[budget.units])
            check_step(step, self.schema, SYNTHETIC_TABLE, self.left)
        return self._curator.measure_each(queries, budgets)


def fitted(folder, frame, schema, epsilon=3, delta=1e-9, through=None):
    stored = ingest(samples.saved(frame, folder / "t.csv"), schema, folder)
    budget, mapper = Terms(delta).cost(Decimal(epsilon)), ThreadMapper.over_files(schema, stored.partitions)
    options, rng = TableOptions(), np.random.default_rng(0)
    if through:
        curator = through(Curator(mapper, budget, MemoryJournal(), source=SeededNoise()))
        return SYNTHETIC_TABLE.joint_fit(curator, schema, budget, options, rng).tables.finish(rng).model
    stages = fresh_stages(SYNTHETIC_TABLE, options, schema, Guarantee(epsilon, delta, budget), MemoryJournal(), 0)
    return fit_stages(SYNTHETIC_TABLE, options, mapper, stages, source=SeededNoise()).model.tables.finish(rng).model


def copy_of(model, folder):
    write_rows(model.schema, sample(model, ROWS, np.random.default_rng(0)), folder)
    return pd.read_csv(folder / "data.csv")


def impossible(rows):
    return {
        "status": int((rows.status.isna() != (rows.age <= 16)).sum()),
        "readmitted": int(((rows.discharge == "died") & (rows.readmitted == "yes")).sum()),
        "family": int((rows.children >= rows.family).sum()),
    }


NONE = dict.fromkeys(["status", "readmitted", "family"], 0)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return fitted(tmp_path_factory.mktemp("patients"), patients(), schema())


def test_with_nothing_declared_a_copy_keeps_the_rules_that_real_rows_keep(model, tmp_path):
    assert impossible(copy_of(model, tmp_path)) == NONE


def test_without_a_budget_for_rules_it_breaks_them_all(tmp_path, monkeypatch):
    monkeypatch.setattr(draft, "budget_for_rules", lambda sieve, columns, budget, has_given: budget.share(0))
    assert all(impossible(copy_of(fitted(tmp_path, patients(), schema()), tmp_path)).values())


def test_keeping_rules_moves_no_share_and_erases_no_small_group(model, tmp_path):
    copy, real = copy_of(model, tmp_path), patients()
    for share in ("discharge == 'died'", "age <= 16", "14 <= age <= 16", "17 <= age <= 19", "children >= 4"):
        assert copy.eval(share).mean() == pytest.approx(real.eval(share).mean(), abs=0.006)
    assert copy.eval("discharge == 'other ward' and readmitted == 'yes'").sum() > 50


def test_the_rules_are_told_in_words_and_last_with_the_model(model, tmp_path):
    model.save(tmp_path)
    assert set(learned_in_words(TableModel.load(tmp_path))) >= {
        "If discharge is died, then readmitted is no",
        "If status is missing, then age is at most 16",
    }
    assert json.loads((tmp_path / "model.json").read_text())["rules"]


def test_a_rule_is_found_between_columns_that_no_marginal_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(relations.Relations, "buy", lambda *_: None)
    broken = impossible(copy_of(fitted(tmp_path, patients(), schema()), tmp_path))
    assert (broken["status"], broken["readmitted"]) == (0, 0)


@pytest.mark.parametrize("delta", [1e-9, 0])
def test_a_joint_order_learns_rules_by_queries_that_owners_accept(tmp_path, delta):
    broken = impossible(copy_of(fitted(tmp_path, patients(), schema(), 4, delta, Owner), tmp_path))
    assert (broken["status"], broken["readmitted"]) == (0, 0)


def test_rules_are_learned_where_people_have_several_rows(tmp_path):
    frame = patients().assign(id=np.arange(ROWS) // 3)
    copy = copy_of(fitted(tmp_path, frame, schema(privacy={"person": "id"}), epsilon=10), tmp_path)
    assert impossible(copy)["readmitted"] == 0


def test_unrelated_columns_yield_no_rule(tmp_path):
    rng = np.random.default_rng(1)
    assert fitted(tmp_path, patients().apply(lambda column: rng.permutation(column.to_numpy())), schema()).rules == ()


def test_strong_relations_with_exceptions_yield_no_rule(tmp_path):
    rng = np.random.default_rng(1)
    frame = patients()
    blurred = frame.apply(lambda column: column.where(rng.random(ROWS) > 0.25, rng.permutation(column.to_numpy())))
    assert fitted(tmp_path, blurred, schema()).rules == ()


def test_a_declared_rule_wins_over_what_the_rows_show(tmp_path):
    against = {"if": {"discharge": "died"}, "then": {"readmitted": "yes"}}
    model = fitted(tmp_path, patients(), schema(rules=[against]))
    assert "If discharge is died, then readmitted is no" not in learned_in_words(model)
    dead = copy_of(model, tmp_path).query("discharge == 'died'")
    assert len(dead) > 300
    assert (dead.readmitted == "yes").all()


def test_a_learned_rule_gives_way_where_it_would_fight_a_declared_one_through_a_third_column():
    stated = [
        {"if": {"discharge": "died"}, "then": {"readmitted": "yes"}},
        {"if": {"discharge": "died"}, "then": {"ward": "east"}},
        {"if": {"ward": "east"}, "then": {"readmitted": "no"}},
    ]
    declared, first, second = (declared_rules(schema(rules=[rule]))[0] for rule in stated)
    assert beside(schema(), [declared], [first, second]) == (first,)


def test_counts_that_are_equal_by_chance_in_a_small_wide_table_yield_no_rule(tmp_path):
    rng, rows = np.random.default_rng(0), 10_000
    frame = pd.DataFrame(rng.integers(0, 10, (rows, 40))).add_prefix("n")
    frame = frame.where(rng.random(frame.shape) > np.repeat([0.1, 0], [4, 36]))
    fields = [{"name": name, "type": "integer", "constraints": {"minimum": 0, "maximum": 9}} for name in frame]
    assert fitted(tmp_path, frame.astype("Int64"), Schema.parse({"fields": fields}), epsilon=1).rules == ()
