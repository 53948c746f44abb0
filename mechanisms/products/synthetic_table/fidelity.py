"""A synthetic table beside the real one."""

from dataclasses import astuple, dataclass
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.people.person_check import taken_at_its_word
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table.histories import comparing
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.scoring import BINS, scoring_axis
from mechanisms.releases.fidelity import Figure, RawData, Report, misplaced
from mechanisms.schema.model import Schema
from mechanisms.storage.partition import Partition, remembered

_MOST_PAIRS = 500
_MOST_CELLS = 100_000


@dataclass(frozen=True)
class _AsUploaded(Axis):
    """With one more cell for values that the domain cuts off, which no copy can get right."""

    def size(self, schema: Schema) -> int:
        return super().size(schema) + 1

    def cells(self, partition: Partition) -> np.ndarray:
        return _cells_as_uploaded(partition, Axis(*astuple(self)))


@remembered
def _cells_as_uploaded(partition: Partition, within: Axis) -> np.ndarray:
    outside = within.size(partition.schema)
    cells = np.where(partition.is_cut_off(within.column), outside, within.cells(partition))
    return cells.astype(np.min_scalar_type(outside))


def compare(real: RawData, release: Path) -> Report:
    schema = real.schema
    axes = [_AsUploaded(*astuple(scoring_axis(schema, field))) for field in schema.columns]
    pairs = [pair for pair in combinations(axes, 2) if pair[0].size(schema) * pair[1].size(schema) <= _MOST_CELLS]
    some_pairs = [pairs[at] for at in np.random.default_rng(0).permutation(len(pairs))[:_MOST_PAIRS]]
    queries = [*(Marginal((axis,)) for axis in axes), *map(Marginal, some_pairs)]
    with TemporaryDirectory(prefix="stoa-") as folder:
        stored = ingest(release / "data.parquet", taken_at_its_word(schema), Path(folder))
        copy = ThreadMapper.over_files(schema, stored.partitions)
        errors = [misplaced(*counts) for counts in zip(real.sums(queries), copy.sums(queries), strict=True)]
        model = TableModel.load(release) if schema.max_rows > 1 else None
        of_people = comparing.errors(real, copy, model) if model else []
        histories = comparing.likenesses(real, copy, model) if model else []
    one_ways, two_ways = errors[: len(axes)], errors[len(axes) :]
    meaning = (
        f"The share of a column's values in the wrong category, or the wrong one of {BINS} equal ranges. "
        "Values outside the published domain count as wrong."
    )
    figures = [Figure(name="1-way error", value=float(np.mean(one_ways)), explanation=meaning)]
    if two_ways:
        figures.append(Figure(name="2-way error", value=float(np.mean(two_ways)), explanation="The same for pairs."))
    columns = [Figure(name=axis.column, value=error) for axis, error in zip(axes, one_ways, strict=True)]
    return Report(figures=figures + of_people, columns=columns, histories=histories)
