"""A synthetic table's people beside the real ones, for the provider alone."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mechanisms.privacy.made_columns import Change, End, Gap, Made, Previous, Size, line_limits, on_line
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.queries import Query
from mechanisms.privacy.views import View, Viewed
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.scoring import BINS
from mechanisms.releases.fidelity import Beside, Figure, RawData, misplaced
from mechanisms.storage.partition import Partition

_MOST_COLUMNS, _MOST_AMOUNTS = 30, 8  # so that the report stays short
_DOUBLING = tuple(2.0**power for power in range(41))
_STEPS_A_DOUBLING, _DOUBLINGS = 32, 128  # of the ranges in which people's totals are counted


def errors(real: RawData, copy: RawData, model: TableModel) -> list[Figure]:
    order = model.history.order if model.history else None
    doubling = "counted in ranges such as 4 to 7 and 8 to 15"
    asked: list[tuple[str, Made, tuple[float, ...], str]] = [
        ("rows a person", Size(), (2, 3, *_DOUBLING[2:]), f"people with the wrong number of rows, {doubling}")
    ]
    if order:
        cuts = tuple(np.linspace(*line_limits(real.schema, order), BINS + 1)[1:-1].tolist())
        asked.append(
            ("starts", End(order, False), cuts, f"people who start in the wrong one of {BINS} ranges of {order}")
        )
        asked.append(
            ("gaps", Gap(order, order), _DOUBLING, f"gaps between rows that have the wrong length, {doubling}")
        )
    queries = [_counts(made, cuts) for _, made, cuts, _ in asked]
    return [
        Figure(name=f"Error in {name}", value=misplaced(ours[:-1], theirs[:-1]), explanation=f"The share of {meaning}.")
        for (name, _, _, meaning), ours, theirs in zip(asked, real.sums(queries), copy.sums(queries), strict=True)
    ]


def likenesses(real: RawData, copy: RawData, model: TableModel) -> list[Beside]:
    ours, theirs = (dict(_figures(side, model)) for side in (real, copy))
    return [
        Beside(name=name, real=value, made_up=theirs[name], is_share=name.startswith("Share of"))
        for name, value in ours.items()
    ]


def _figures(data: RawData, model: TableModel) -> Iterator[tuple[str, float]]:
    schema, history = data.schema, model.history
    order, fixed = (history.order, history.view.kept or ()) if history else (None, ())
    fields = [field for field in schema.columns if field.name != order][:_MOST_COLUMNS]
    amounts = [field.name for field in fields if field.is_number and field.name not in fixed][:_MOST_AMOUNTS]
    axes = [Axis(name, tuple(model.named[name].cuts.tolist())) for name in amounts]
    queries = [_counts(Size(), (2,)), Marginal((Axis(schema.columns[0].name),))]
    queries += [_counts(Change(Axis(field.name), order), (0.5,)) for field in fields]
    queries += [_after(Previous(axis, order)) for axis in axes]
    sizes, rows, *answers = data.sums(queries)
    people = max(int(sizes.sum()), 1)
    yield "Rows a person", rows.sum() / people
    for field, (same, other, _) in zip(fields, answers, strict=False):
        yield f"Share of rows whose {field.name} differs from the row before", other / max(same + other, 1)
    totals = sum(data.each(partial(_totals, names=amounts)), np.zeros(()))
    for at, (name, pairs) in enumerate(zip(amounts, answers[len(fields) :], strict=True)):
        yield f"Rank correlation of {name} with the row before", _correlation(pairs[:-1, :-1])
        if schema.limits(name)[0] >= 0:
            yield f"Total {name} of a person", totals[at, 1].sum() / people
            yield f"Share of {name} from the top tenth of people", _top_tenth(*totals[at])


def _counts(made: Made, cuts: tuple[float, ...]) -> Query:
    return Viewed(View((made,), of_people=made.of_person), Marginal((Axis(made.name, cuts),)))


def _after(previous: Previous) -> Query:
    """Without the last row and column, it holds the pairs that have both values."""
    cells = len(previous.axis.cuts) + 1
    before = Axis(previous.name, tuple((np.arange(cells) + 0.5).tolist()), (*range(cells + 1), cells))
    return Viewed(View((previous,)), Marginal((before, previous.axis)))


def _correlation(pairs: np.ndarray) -> float:
    shares = pairs / max(pairs.sum(), 1)
    margins = shares.sum(axis=1), shares.sum(axis=0)
    before, after = (np.cumsum(each) - each / 2 - 0.5 for each in margins)
    return float(before @ shares @ after / (np.sqrt((margins[0] @ before**2) * (margins[1] @ after**2)) or 1))


def _totals(partition: Partition, names: list[str]) -> np.ndarray:
    """For each column, people and their amounts, by narrow ranges of their totals."""
    size, counted = _STEPS_A_DOUBLING * _DOUBLINGS, []
    for name in names:
        totals = np.bincount(partition.person, np.nan_to_num(on_line(partition, name)))[partition.rows_of_person > 0]
        ranges = (np.log2(np.maximum(totals, 1e-12)) * _STEPS_A_DOUBLING + size / 2).astype(np.intp)
        counted.append([np.bincount(ranges, weights, size) for weights in (None, totals)])
    return np.array(counted)


def _top_tenth(people: np.ndarray, amounts: np.ndarray) -> float:
    held = np.interp(people.sum() / 10, *(np.r_[0, np.cumsum(each[::-1])] for each in (people, amounts)))
    return float(held / (amounts.sum() or 1))
