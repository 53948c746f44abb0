"""Charts of the noisy answers that found a listing's domains. They are read back from its journal, with no rows."""

import math
from collections.abc import Sequence

from mechanisms.listing.charts import MOST_BARS, MOST_CHARTS, Bar, Chart, range_label
from mechanisms.listing.domains import bounds, wide
from mechanisms.listing.domains.queries import PeopleByRange
from mechanisms.listing.measuring import ListingCost
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import ChangedQueryError, Curator, Measurement
from mechanisms.privacy.journal import Journal, OutdatedError, Replay
from mechanisms.privacy.keys import words_and_codes
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Query
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

_NEARLY_ALL = 0.8  # of the people in the fullest look: a look with fewer was aimed at one end, or at a code


class _Witness(Curator):
    """It keeps the histograms that it was asked for."""

    def __init__(self, schema: Schema, cost: ListingCost, journal: Journal) -> None:
        super().__init__(ThreadMapper(schema, []), cost.domains, Replay(journal), cost.delta)
        self.looks: list[tuple[PeopleByRange, Measurement]] = []

    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        answers = super().measure_each(queries, budgets)
        self.looks += [
            (query, seen) for query, seen in zip(queries, answers, strict=True) if isinstance(query, PeopleByRange)
        ]
        return answers


def listing_charts(confirmed: Schema, listed: Schema, cost: ListingCost, journal: Journal) -> list[Chart]:
    """For the listed columns whose domains were found. They end where an earlier Stoa asked other questions."""
    witness, charts = _Witness(confirmed, cost, journal), []
    shown = {field.name for field in listed.columns if not wide.widest_degrees(listed, field)}
    for field in confirmed.undeclared:
        try:
            bars = (_categories if field.is_category else _ranges)(witness, field, cost)
        except (ChangedQueryError, OutdatedError):
            break
        if len(bars) > 1 and field.name in shown:
            charts.append(Chart.of_first(f"People by {field.name}", bars, field.name))
    return charts[:MOST_CHARTS]


def _categories(witness: _Witness, field: Field, cost: ListingCost) -> list[Bar]:
    found = witness.find_keys(field.name, cost.each_domain[field.name], cost.each_delta)
    searches, (words, _) = cost.searches_of(field), words_and_codes(found.people)
    bars = []
    for name, people in sorted(found.people.items(), key=lambda pair: -pair[1]):
        # The journal does not say which of two searches named a code, so it gets the wider noise.
        search = searches.group if name in found.groups else searches.words if name in words else searches.common_codes
        bars.append(_bar(name, people, search.noise))
    return bars


def _ranges(witness: _Witness, field: Field, cost: ListingCost) -> list[Bar]:
    witness.looks.clear()
    found = bounds.find_bounds(witness, field, cost.each_domain[field.name])
    closer = witness.looks[1:]  # the first is on a fixed grid, whose cells differ in width
    if not found or not closer:
        return []
    fullest = max(seen.values.sum() for _, seen in closer)

    def cells_inside(query: PeopleByRange) -> list[int]:
        edges = query.edges
        return [at for at in range(len(edges) - 1) if edges[at + 1] > found.low and edges[at] <= found.high]

    whole = [(query, seen) for query, seen in closer if seen.values.sum() >= _NEARLY_ALL * fullest] or closer
    query, seen = max(whole, key=lambda look: len(cells_inside(look[0])))
    apart = zip(query.apart, seen.values[len(query.edges) - 1 :], strict=True)
    bars = [_bar(f"Exactly {range_label(witness.schema, field, at, at)}", people, seen.noise) for at, people in apart]
    cells = cells_inside(query)
    together = max(1, math.ceil(len(cells) / max(1, MOST_BARS - len(bars))))
    for start in cells[::together]:
        stop = min(start + together, cells[-1] + 1)
        label = range_label(witness.schema, field, query.edges[start], query.edges[stop])
        bars.append(_bar(label, seen.values[start:stop].sum(), seen.noise, stop - start))
    return bars


def _bar(label: str, people: float, noise: Noise, cells: int = 1) -> Bar:
    """A sum of Laplace draws has lighter tails than one draw, so its interval errs wide."""
    error = math.ceil(noise.exceeded(0.025) * math.sqrt(cells))
    return Bar(label, *(max(0, int(people) + shift) for shift in (0, -error, error)))
