from dataclasses import dataclass
from decimal import Decimal

import numpy as np
import pytest

from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Budget, Currency, Terms
from mechanisms.privacy.curator import Curator, RefusedError
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import HeadCount
from mechanisms.privacy.scores import Misfit
from tests.mechanisms.products.synthetic_table import samples
from tests.support.noise_sources import NoNoise

BUDGET = Terms().cost(Decimal("0.1"))
AGES = Marginal((Axis("age", tuple(map(float, range(19, 90)))),))
PLANS = Marginal((Axis("plan"),))


@pytest.fixture(scope="module")
def mapper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    frame, paths = samples.customers(), []
    for name, half in (("a", frame[:1000]), ("b", frame[1000:])):
        (folder / name).mkdir()
        paths += ingest(samples.saved(half, folder / f"{name}.csv"), samples.schema(), folder / name).partitions
    return ThreadMapper.over_files(samples.schema(), paths)


def test_an_answer_is_the_sum_over_partitions(mapper):
    curator = Curator(mapper, BUDGET, MemoryJournal(), source=NoNoise())
    plans, people = curator.measure_each([PLANS, HeadCount()], BUDGET.split(1, 1))
    assert plans.values.tolist() == [*samples.customers().plan.value_counts().sort_index(), 0, 0]
    assert people.values == 2000


def test_a_retry_replays_the_journal_where_a_new_charge_draws_again(mapper):
    journal = MemoryJournal()
    first, retry, fresh = (
        Curator(mapper, BUDGET, used).measure(AGES, BUDGET).values for used in (journal, journal, MemoryJournal())
    )
    assert np.array_equal(first, retry)
    assert not np.array_equal(first, fresh)


def test_of_two_workers_on_one_step_both_use_the_first_answer(mapper):
    class Rival(MemoryJournal):
        def read(self, step):
            return None

    journal = Rival()
    first, second = (Curator(mapper, BUDGET, journal).measure(AGES, BUDGET).values for _ in range(2))
    assert np.array_equal(first, second)


@pytest.mark.parametrize(("query", "budget"), [(PLANS, BUDGET), (AGES, BUDGET.share(0.5))])
def test_a_different_query_at_a_used_step_is_refused(mapper, query, budget):
    journal = MemoryJournal()
    Curator(mapper, BUDGET, journal).measure(AGES, BUDGET)
    with pytest.raises(RefusedError, match="different query"):
        Curator(mapper, BUDGET, journal).measure(query, budget)


def test_the_curator_spends_no_more_than_was_paid(mapper):
    curator = Curator(mapper, BUDGET, MemoryJournal())
    with pytest.raises(RefusedError):
        curator.measure(PLANS, Budget(Currency.EPSILON, 1))
    with pytest.raises(RefusedError, match="δ"):
        curator.find_keys("plan", BUDGET, 1e-12)
    curator.measure(PLANS, BUDGET)
    with pytest.raises(RefusedError):
        curator.measure(PLANS, Budget(Currency.RHO, 1))


def test_a_query_that_answers_in_floats_is_refused(mapper):
    @dataclass(frozen=True)
    class Inexact(HeadCount, name="inexact"):
        def answer(self, partition):
            return np.array(0.5)

    with pytest.raises(TypeError):
        Curator(mapper, BUDGET, MemoryJournal()).measure(Inexact(), BUDGET)


def test_choice_favours_the_worst_estimate_and_never_repeats(mapper):
    exact = mapper.sums([PLANS, AGES])
    scores = Misfit([PLANS, AGES], [exact[0], exact[1] * 10], [0, 0], [1, 1])
    assert Curator(mapper, BUDGET, MemoryJournal()).choose(scores, BUDGET, count=2) == [1, 0]
