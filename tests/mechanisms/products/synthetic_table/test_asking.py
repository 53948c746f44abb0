"""Once an order is charged, its questions must all be answered: again on a retry, and by every owner if it is joint."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from mechanisms.joint.curator import JointCurator
from mechanisms.joint.steps import MAX_STEPS
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.curator import ChangedQueryError, Curator
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.products.synthetic_table import mixture, synthesizer
from mechanisms.products.synthetic_table.histories import given
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE, TableOptions
from mechanisms.releases.running import Stage, fit_stages
from mechanisms.schema.model import Schema
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import SeededNoise
from tests.support.owners import LocalOwner, guarantee, stored

BUDGET = Terms().cost(Decimal(1000))
DAYS = {"type": "date", "constraints": {"minimum": "2022-01-01", "maximum": "2024-12-31"}}
MONEY = {"type": "number", "constraints": {"minimum": 0, "maximum": 1e6}}
START = np.datetime64("2022-01-01")


@pytest.fixture(autouse=True)
def small_models(monkeypatch):
    monkeypatch.setattr(mixture, "COMPONENTS", 16)


def visits(folder, amounts, people=300):
    """Four rows a person. Every other amount is the person's own, and the date of their first row has a column."""
    rng = np.random.default_rng(0)
    person, step = np.divmod(np.arange(4 * people), 4)
    first = START + rng.integers(0, 700, people)[person]
    dates = {"date": first + 30 * step, "date of the first row": first}
    paid = rng.lognormal(5, 1, (amounts, len(person))).round(2)
    paid = {f"paid {at}": each[person] if at % 2 else each for at, each in enumerate(paid)}
    fields = [{"name": "id"}, *({"name": name, **DAYS} for name in dates), *({"name": name, **MONEY} for name in paid)]
    file = samples.saved(pd.DataFrame({"id": person, **dates, **paid}), folder / "t.csv")
    return stored(file, Schema.parse({"fields": fields, "privacy": {"person": "id"}}), folder)


def fit(curator):
    first = SYNTHETIC_TABLE.fit if isinstance(curator, Curator) else SYNTHETIC_TABLE.joint_fit
    return first(curator, curator.schema, curator.left, TableOptions(), np.random.default_rng(0)).tables.finish(
        np.random.default_rng(0)
    )


def retry_with_another_fit(data, monkeypatch):
    """On another processor a fit comes out a little otherwise, and drawing people from it takes more or fewer draws."""
    journals, draw_frames = [MemoryJournal() for _ in range(4)], given.draw_frames
    for extra, spread in ((0, 0.3), (100_000, 0.4)):

        def drawing(*arguments, extra=extra):
            arguments[-1].random(extra)
            return draw_frames(*arguments)

        monkeypatch.setattr(given, "draw_frames", drawing)
        monkeypatch.setattr(mixture, "_START_SPREAD", spread)
        stages = [
            Stage(BUDGET.share(share), each, 0) for share, each in zip((0.08, 0.02, 0.7, 0.2), journals, strict=True)
        ]
        fit_stages(SYNTHETIC_TABLE, TableOptions(), data, stages, source=SeededNoise())


def test_a_retry_asks_the_same_of_rows_however_the_people_were_fitted(tmp_path, monkeypatch):
    retry_with_another_fit(visits(tmp_path, 2), monkeypatch)


def test_a_retry_fails_if_people_and_rows_draw_from_one_generator(tmp_path, monkeypatch):
    draft_histories = synthesizer.draft_histories

    class Undivided(np.random.Generator):
        def spawn(self, count):
            return [self] * count

    def sharing(curator, people, budget, coming, wanted, rng, earlier):
        return draft_histories(curator, people, budget, coming, wanted, Undivided(rng.bit_generator), earlier)

    monkeypatch.setattr(synthesizer, "draft_histories", sharing)
    with pytest.raises(ChangedQueryError):
        retry_with_another_fit(visits(tmp_path, 2), monkeypatch)


def test_distances_cycles_and_steps_together_leave_budget_for_the_relations(tmp_path):
    people, rng = 2_000, np.random.default_rng(0)
    person, step = np.divmod(np.arange(10 * people), 10)
    seconds = rng.integers(0, 2.5e7, people)[person] + rng.integers(0, 60_000, len(person)) * step
    times = np.cumsum([seconds, *rng.integers(0, 150_000, (5, len(person)))], axis=0) + START.astype("datetime64[s]")
    times = {f"stage {at}": each for at, each in enumerate(times)}
    fields = [{"name": "id"}, *({"name": name, **DAYS, "type": "datetime"} for name in times)]
    file = samples.saved(pd.DataFrame({"id": person, **times}), tmp_path / "t.csv")
    data = stored(file, Schema.parse({"fields": fields, "privacy": {"person": "id"}}), tmp_path)
    assert fit(Curator(data, Terms().cost(Decimal(1)), MemoryJournal(), source=SeededNoise())).joints


def steps_answered(data):
    owner, steps = LocalOwner(data, guarantee(1000), SeededNoise()), []

    def ask(step):
        steps.append(step)
        return [owner.answer(step, SYNTHETIC_TABLE)]

    assert fit(JointCurator(data.schema, owner.guarantee.budget, ask, SYNTHETIC_TABLE.joint_queries)).people
    return steps


def test_an_owner_answers_where_a_real_column_is_named_like_a_made_one(tmp_path):
    assert "date of the last row less date of the first row" in str(steps_answered(visits(tmp_path, 0)))


def test_a_narrow_history_leaves_room_for_the_widest_which_takes_several_times_its_steps(tmp_path):
    assert 6 * len(steps_answered(visits(tmp_path, 4))) < MAX_STEPS
