"""Histories read which of a person's rows comes before which, so nobody else may have a say in that."""

from itertools import count

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mechanisms.ingest import partitioning
from mechanisms.ingest.tables import capping, storing
from mechanisms.ingest.versions.erasing import copy_without
from mechanisms.privacy.made_columns import Previous
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.views import View, Viewed
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import FORMAT_METADATA, IN_FILE_ORDER

FIELDS = [{"name": "id"}, {"name": "shop", "constraints": {"enum": list("abc")}}]
SCHEMA = Schema.parse({"fields": FIELDS, "privacy": {"person": "id", "maxRowsPerPerson": 6}})
SHOP = Axis("shop")
BEFORE = Previous(SHOP, None)
PAIRS = Viewed(View((BEFORE,)), Marginal((Axis(BEFORE.name, (0.5, 1.5)), SHOP)))
MIDDLES = Viewed(View(of_people=True), Marginal((SHOP,)))
ONLY_NEW = partitioning.Later(lambda report: None, lambda doubt: None, only_new=True)


def visits(each, seed=0, people=300):
    shops = np.random.default_rng(seed).choice(list("abc"), people * each)
    return [(f"p{row % people}", str(shop)) for row, shop in enumerate(shops)]


def answers(partitions):
    return [each.tolist() for each in ThreadMapper.over_files(SCHEMA, partitions).sums([PAIRS, MIDDLES])]


@pytest.fixture
def store(tmp_path):
    numbers = count()

    def ingest(rows, previous=(), later=None):
        file = tmp_path / f"{next(numbers)}.csv"
        file.write_text("id,shop\n" + "".join(f"{person},{shop}\n" for person, shop in rows))
        return partitioning.ingest(file, SCHEMA, file.with_suffix(""), previous, later=later).partitions

    return ingest


def capped(store, others):
    return store(others + visits(12))


def appended(store, others):
    return store(others + visits(4, seed=1), store(visits(2)), ONLY_NEW)


def is_swayed(way, store, tmp_path):
    """Whether everyone else's answers differ once a person was stored among them, and then erased."""
    (partition,) = way(store, [("x", shop) for shop in "abcabcabc"])
    copy_without(partition, "id", {"x"}, tmp_path / "without")
    return answers([tmp_path / "without"]) != answers(way(store, []))


@pytest.mark.parametrize("way", [capped, appended])
def test_which_copy_of_a_repeated_row_stays_owes_nothing_to_other_people(way, store, tmp_path):
    assert not is_swayed(way, store, tmp_path)


def in_any_order(rows):
    return np.random.default_rng(rows).permutation(rows)


def test_capping_that_takes_copies_in_any_order_lets_one_person_sway_the_others(store, tmp_path, monkeypatch):
    ranks = capping._ranks

    def careless(groups, order):
        is_of_copies = groups.dtype == np.uint64
        return ranks(groups, np.lexsort((in_any_order(len(groups)), groups)) if is_of_copies else order)

    monkeypatch.setattr(capping, "_ranks", careless)
    assert is_swayed(capped, store, tmp_path)


def test_leaving_out_held_copies_in_any_order_lets_one_person_sway_the_others(store, tmp_path, monkeypatch):
    are_held = storing.are_held

    def careless(new, old):
        order = in_any_order(len(new))
        return are_held(new[order], old)[np.argsort(order)]

    monkeypatch.setattr(storing, "are_held", careless)
    assert is_swayed(appended, store, tmp_path)


def test_rows_follow_each_other_as_in_the_file(store):
    pairs, middles = answers(store([(f"p{n}", shop) for shop in "cab" for n in range(50)]))
    assert (pairs[2][0], pairs[0][1], middles[0]) == (50, 50, 50)


def written(path, rows, metadata):
    pq.write_table(pa.table(list(zip(*rows, strict=True)), ["id", "shop"], metadata=metadata), path)
    return [path]


@pytest.mark.parametrize("is_marked", [False, True])
@pytest.mark.parametrize("has_a_later_version", [False, True])
def test_the_stored_order_counts_only_where_it_is_marked_as_the_files(is_marked, has_a_later_version, store, tmp_path):
    metadata = FORMAT_METADATA | ({IN_FILE_ORDER: "true"} if is_marked else {})
    both = [written(tmp_path / f"by {step}", visits(4)[::step], metadata) for step in (1, -1)]
    one, other = (answers(store(visits(1, seed=1), each) if has_a_later_version else each) for each in both)
    assert [ours != theirs for ours, theirs in zip(one, other, strict=True)] == [is_marked] * 2


def test_where_the_order_was_lost_equal_rows_are_neighbours_only_by_chance(tmp_path):
    pairs = np.array(answers(written(tmp_path / "t", sorted(visits(6)), FORMAT_METADATA))[0])[:3, :3]
    assert pairs.trace() / pairs.sum() == pytest.approx(1 / 3, abs=0.05)
