from unittest.mock import Mock

import pytest

from mechanisms.joint.steps import Step, recall_step
from mechanisms.privacy.curator import RefusedError
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from tests.mechanisms.products.synthetic_table import samples
from tests.support.owners import LocalOwner, guarantee, stored

PAID = guarantee(1, 0)
AGES, PLANS = Marginal((Axis("age", tuple(map(float, range(20, 60)))),)), Marginal((Axis("plan"),))


@pytest.fixture(scope="module")
def mapper(tmp_path_factory):
    folder = tmp_path_factory.mktemp("owner")
    return stored(samples.saved(samples.customers(50), folder / "rows.csv"), samples.schema(), folder)


@pytest.fixture
def owner(mapper):
    return LocalOwner(Mock(wraps=mapper, schema=mapper.schema), PAID)


def step(number, share, query=AGES):
    return Step(number=number, queries=[query.to_json()], units=[PAID.budget.share(share).units])


def ask(owner, *given):
    return owner.answer(step(*given), SYNTHETIC_TABLE)


def test_a_repeat_gets_the_same_answer_for_nothing_and_with_no_read(owner):
    assert recall_step(step(0, 0.5), PAID.budget, owner.journal) is None
    first = ask(owner, 0, 0.5)
    assert ask(owner, 0, 0.5) == first == recall_step(step(0, 0.5), PAID.budget, owner.journal)
    assert owner.mapper.sums.call_count == 1
    assert ask(owner, 1, 0.5).values != first.values


def test_without_the_journal_a_repeat_is_a_fresh_draw(owner):
    first, owner.journal = ask(owner, 0, 1), MemoryJournal()
    assert ask(owner, 0, 1) != first


@pytest.mark.parametrize(
    ("asked", "cause"),
    [
        ((2, 0.26), "more budget than was paid for"),
        ((0, 0.5, PLANS), "a different query"),
        ((1, 0.2), "a different query"),
        ((3, 0.1), "out of turn"),
    ],
)
def test_asking_for_more_is_refused_with_no_read_and_spends_nothing(owner, asked, cause):
    ask(owner, 0, 0.5)
    ask(owner, 1, 0.25)
    with pytest.raises(RefusedError, match=cause):
        ask(owner, *asked)
    with pytest.raises(RefusedError, match=cause):
        recall_step(step(*asked), PAID.budget, owner.journal)
    assert owner.mapper.sums.call_count == 2
    assert ask(owner, 2, 0.25).number == 2


def test_of_two_rival_queries_at_one_step_only_one_is_answered_and_metered(owner, mapper):
    def let_the_rival_in(queries):
        ask(LocalOwner(mapper, PAID, journal=owner.journal), 0, 1, PLANS)
        return mapper.sums(queries)

    owner.mapper.sums.side_effect = let_the_rival_in
    with pytest.raises(RefusedError, match="a different query"):
        ask(owner, 0, 0.1)
    with pytest.raises(RefusedError, match="more budget"):
        ask(owner, 1, 0.1)
