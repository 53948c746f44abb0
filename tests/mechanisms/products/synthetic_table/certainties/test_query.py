import numpy as np
import pytest

from mechanisms.privacy.marginals import Axis
from mechanisms.products.synthetic_table.certainties.query import RowsInBlocks
from tests.mechanisms.joint.hostile import VISITS, partition_of

AXES = Axis("plan"), Axis("age", (30.0, 50.0))
SIDES = (0, (0,)), (0, (0, 1)), (1, (0,)), (1, (0, 1))
BLOCKS = (0, 2, 3), (1, 3, 4), (1, 2, 12)


def counted(order, *people):
    """Each person is a list of their plans and ages."""
    rows = [
        {"id": [f"p{n}"] * len(own), "plan": [plan for plan, _ in own], "age": [age for _, age in own]}
        for n, own in enumerate(people)
    ]
    query = RowsInBlocks(AXES, SIDES, BLOCKS, order)
    return query.answer(partition_of(VISITS, rows)) / query.unit(VISITS)


@pytest.mark.parametrize("order", [1, 2])
def test_a_row_in_one_block_counts_in_full_and_a_row_in_none_not_at_all(order):
    assert counted(order, [("plus", 40)], [("pro", 20)], [("basic", None)]) == pytest.approx([0, 1, 0], abs=1e-5)


@pytest.mark.parametrize(("order", "norm"), [(1, 19), (2, 13)])
def test_a_row_in_several_blocks_is_shared_among_them_by_weight(order, norm):
    assert counted(order, [("basic", 20)]) == pytest.approx(np.array([3, 4, 12]) / norm, abs=1e-5)


def test_a_person_of_many_rows_counts_as_one():
    assert counted(2, [("plus", 40)] * 30 + [("pro", 40)] * 10) == pytest.approx([0, 0.75, 0], abs=1e-4)
