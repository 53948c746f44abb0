"""Counting in blocks, in bits and by tables, each against the plainest way to count the same."""

import zlib
from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.marginals import Axis, cuts_passed
from mechanisms.privacy.tree_counts import Conjunctions, LeafCounts, Split, TreeSpace, leaves
from mechanisms.products.regression.queries import Column, Derivatives, Design
from mechanisms.products.shared.columns import ladder
from mechanisms.products.shared.group_sums import Grouping, GroupSums
from mechanisms.schema.conditions import parse_condition
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, checksums

KINDS = {"few": 3, "many": 300, "label": 3}
FIELDS = [{"name": name, "constraints": {"enum": list(map(str, range(size)))}} for name, size in KINDS.items()]
SPEND = {"name": "spend", "type": "integer", "constraints": {"minimum": 0, "maximum": 50}}
SCHEMA = Schema.parse({"fields": [{"name": "id"}, *FIELDS, SPEND], "privacy": {"person": "id"}})
SPLITS = (Split(1, tuple(range(0, 300, 2))), Split(0, (0,)), Split(1, (299, 301)), Split(0, (1, 4)), Split(0, ()))
SPACE = TreeSpace((Axis("few"), Axis("many"), Axis("spend", (9,))), SPLITS, Axis("label"), 3)
TREE = ((1, 0), (2, 1), (3, 4), (7, 2))  # no row reaches leaf 6


def table(rows, is_sorted=False):
    """People of very different sizes, with a tenth of each column missing."""
    rng = np.random.default_rng(rows)
    frame = pd.DataFrame({name: rng.integers(size, size=rows) for name, size in (KINDS | {"spend": 51}).items()})
    frame = frame.mask(rng.random(frame.shape) < 0.1).assign(id=rng.zipf(1.3, rows) % 997)
    return frame.sort_values("id", kind="stable") if is_sorted else frame


def partition_of(frame):
    def read_column(name):
        values = pa.array(frame[name], pa.float64())
        return values if name == "spend" else values.cast(pa.string()).dictionary_encode()

    return Partition(SCHEMA, len(frame), read_column)


@pytest.mark.parametrize("is_sorted", [False, True])
@pytest.mark.parametrize(("rows", "size"), [(0, 5), (1, 5), (900, 1), (900, 40), (900, 5_000)])
def test_blocks_hold_each_row_once_and_each_person_whole_and_in_order(rows, size, is_sorted):
    partition = partition_of(table(rows, is_sorted))
    blocks = [np.arange(rows)[block] for block in partition.blocks(size)]
    assert [row for block in blocks for row in block] == sorted(range(rows), key=partition.person.__getitem__)
    assert sum(len(set(partition.person[block])) for block in blocks) == len(set(partition.person))


@pytest.mark.parametrize("height", [1, 2, 3])
@pytest.mark.parametrize("rows", [0, 1, 64, 2_000])
def test_a_trees_counts_are_those_of_its_rows(rows, height):
    frame = table(rows)
    partition, labels = partition_of(frame), frame.label.to_numpy()
    sides = [np.isin(SPACE.axes[split.axis].cells(partition), split.left) for split in SPLITS]
    nodes = np.ones(rows, int)
    for inner, split in TREE:
        nodes = np.where(nodes == inner, 2 * inner + 1 - sides[split], nodes)
    in_leaves = [((nodes == leaf) & (labels == label)).sum() for leaf in leaves(TREE) for label in range(3)]
    assert LeafCounts(SPACE, TREE).answer(partition).tolist() == in_leaves

    layer = Conjunctions(SPACE, TREE, 2, height, Bound(20))
    expected = [
        np.all([Bound(20).sample(partition), nodes == root, labels == label, *passed], axis=0).sum()
        for root, label, *passed in product(layer.roots, range(3), *[[np.ones(rows, bool), *sides]] * height)
    ]
    assert layer.answer(partition).ravel().tolist() == expected


@pytest.mark.parametrize("rows", [40, 3_000], ids=["row by row", "by a table"])
def test_groups_are_split_at_their_own_cuts(rows, monkeypatch):
    monkeypatch.setattr("mechanisms.products.shared.group_sums.ROWS_A_BLOCK", 1)
    frame, rungs = table(rows), ladder(SCHEMA, "spend")
    cuts, where = ((3, 40), (20, 20), (50, 0), (7, 8)), parse_condition({"label": ["0", "1"]}, SCHEMA)
    query = GroupSums((Grouping("few", kept=(0, 1)),), where, "spend", "values", cuts=cuts, bound=2.0**20)
    expected = np.zeros((4, 3))
    for row in frame[(frame.label < 2) & frame.spend.notna()].fillna({"few": 3}).itertuples():
        expected[int(row.few), sum(row.spend > rungs[cut] for cut in cuts[int(row.few)])] += row.spend
    assert (query.answer(partition_of(frame)) * query.bound / query.unit(SCHEMA)).tolist() == expected.ravel().tolist()


DESIGN = Design(Column("spend", 20, 7.3), (Column("few", levels=(0, 1, 2)),), ())
BASIS = tuple(map(tuple, np.random.default_rng(0).normal(size=(3, 3))))
OF_PEOPLE = [
    GroupSums((Grouping("few", kept=(0, 1, 2)),), column="spend", adds="values", centre=0.1, bound=70),
    *(Derivatives(DESIGN, (0.1, -0.2, 0.3), BASIS, asks, bound=4) for asks in ("gradient", "curvature", "spread")),
]


@pytest.mark.parametrize("query", OF_PEOPLE, ids=lambda query: query.subject)
def test_sums_over_small_blocks_are_those_of_each_person_alone(query, monkeypatch):
    monkeypatch.setattr("mechanisms.products.shared.group_sums.ROWS_A_BLOCK", 1)
    monkeypatch.setattr("mechanisms.products.regression.queries._VALUES_A_BLOCK", 30)
    frame = table(300)
    alone = sum(query.answer(partition_of(rows)) for _, rows in frame.groupby("id"))
    assert alone.any()
    assert query.answer(partition_of(frame)).tolist() == alone.tolist()


def test_cuts_that_crowd_together_are_passed_as_in_a_binary_search():
    cuts = np.unique(np.r_[np.geomspace(1e-9, 1e3, 5_000), np.arange(0, 1_000, 0.1), -1e4, 1e4])
    values = np.r_[cuts, np.nextafter(cuts, -np.inf), np.nextafter(cuts, np.inf), -np.inf, np.inf]
    assert (cuts_passed(cuts, values) == np.searchsorted(cuts, values, side="right")).all()


def test_checksums_are_the_same_however_many_texts_are_taken_at_once(monkeypatch):
    monkeypatch.setattr("mechanisms.storage.partition._TEXTS_AT_ONCE", 2)
    texts = ["", "a", "東京", "a\0", "x" * 999]
    expected = [zlib.crc32(text.encode()) << 32 | zlib.adler32(text.encode()) for text in texts]
    assert checksums(pa.array(texts)).tolist() == expected
