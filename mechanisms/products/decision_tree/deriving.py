"""Grows a tree from a synthetic table that the buyer owns. Its rows are already released, so it costs no budget."""

from pathlib import Path

import numpy as np

from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.tree_counts import LeafCounts
from mechanisms.products.decision_tree import candidates, mcmc
from mechanisms.products.decision_tree.estimating import Counts
from mechanisms.products.decision_tree.model import Tree, build_tree
from mechanisms.products.shared.labels import classes_of, features, label_axis
from mechanisms.products.synthetic_table import released
from mechanisms.releases.manifest import read_manifest
from mechanisms.schema.fields import Field
from mechanisms.storage.partition import Partition

_MOST_ROWS, _MOST_VALUES, _MOST_SPLITS = 100_000, 10_000_000, 300  # more fit better, and slow the search
_DEPTH, _EMBEDDING = 6, 3  # larger can fit more, and needs a longer search
_SCALE = 1.0  # with the prior, a split must put about five more rows right to be worth keeping


def derive_tree(source: Path, label: str, depth: int | None, embedding: int | None, rng: np.random.Generator) -> Tree:
    schema = read_manifest(source).public_schema
    with released.opened(source / "data.parquet", schema) as file:
        first = released.first_rows(file, schema.columns, min(_MOST_ROWS, _MOST_VALUES // len(schema.fields)))
    rows, classes = released.as_partition(first, schema), len(classes_of(schema[label]))
    columns = [_splits(rows, field, label, classes) for field in features(schema, label)]
    space, log_prior = candidates.tree_space(columns, label_axis(schema, label), classes, _MOST_SPLITS)
    depth = depth or max(_DEPTH, embedding or 1)
    shape = mcmc.search(rows, space, log_prior, _SCALE, depth, embedding or _EMBEDDING, rng)
    return build_tree(schema, space, shape, Counts(LeafCounts(space, shape).answer(rows).reshape(-1, classes)))


def _splits(rows: Partition, field: Field, label: str, classes: int) -> candidates.ColumnSplits:
    schema = rows.schema
    if not candidates.is_wide(schema, field):
        return candidates.public_splits(schema, field)
    table = Marginal((candidates.axis_of(schema, field), label_axis(schema, label)))
    counts = table.answer(rows).reshape(table.shape(schema))
    return candidates.surveyed_splits(schema, field, counts[:, :classes], deviation=1)
