"""One table before and after its relations. It may be the real table, or a view of its people or rows."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.made_columns import Distance, Made, is_made
from mechanisms.privacy.views import View, through
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.columns import Counted, count_again, count_columns, row_count
from mechanisms.products.synthetic_table.cycles import is_uneven, possible_phases
from mechanisms.products.synthetic_table.mixture import Observation
from mechanisms.products.synthetic_table.model import ColumnModel, TableModel
from mechanisms.products.synthetic_table.pairs import find_pairs
from mechanisms.products.synthetic_table.relations import Plan, Wishes
from mechanisms.schema.rules import Rule

_PHASE_WORTH = 0.5  # in columns, since it has few cells and may show nothing
_MOST_FOR_MADE = 0.6  # of what is left, to plan one kind of made column with; more may starve the relations
_DISTANCE_WORTH = 2  # in columns, since it also decides how its follower looks beside the anchor


@dataclass(frozen=True)
class Wanted:
    """What the buyer cares about, by name."""

    target: str | None = None
    sets: Sequence[Sequence[str]] = ()

    def among(self, names: list[str]) -> Wishes:
        sets = dict.fromkeys(frozenset(map(names.index, each)) for each in self.sets if set(each) <= set(names))
        return Wishes(names.index(self.target) if self.target in names else None, list(sets))


@dataclass(frozen=True)
class Fitted:
    """The model, and the noisy measurements that it was fitted to."""

    model: TableModel
    counted: Mapping[str, Counted]
    """The columns that this table draws."""
    coarse: Mapping[str, Coarsening]
    joints: list[Observation]
    people: "Fitted | None" = None
    """Of a history."""


@dataclass(frozen=True)
class Table:
    """What is known of a table before its relations."""

    curator: Measurer
    """Without the made columns."""
    people: Contributions
    rows: float
    counted: Mapping[str, Counted]
    declared: tuple[Rule, ...]
    coming: Budget
    """What the order's last stage will add. It is planned with, but cannot be spent yet."""
    made: tuple[Made, ...] = ()
    rules: tuple[Rule, ...] = ()
    coarse: Mapping[str, Coarsening] = field(default_factory=dict)
    marginals: int = 0
    stored: float = 0
    """The rows that a pass reads, if it is a view with fewer."""
    of_view: tuple[Made, ...] = ()
    """The made columns that such a view has already."""

    @property
    def left(self) -> Budget:
        return self.curator.left + self.coming

    def count_made(self, made: Sequence[Made], budget: Budget) -> dict[str, Counted]:
        """Each kind asks for its share of the whole, and together those can pass what is left."""
        afforded = budget.at_most(self.left.share(_MOST_FOR_MADE)).at_most(self.curator.left)
        return count_columns(through(self.curator, View(tuple(made), kept=())), self.people, self.rows, afforded)

    def with_pairs(self, budget: Budget, anchor: str | None = None) -> Self:
        """With the distances between columns that go together, and the orders that they keep."""
        heads = self.people.by_size.sum() if self.people.kept else self.rows
        own = {f.name: self.counted[f.name] for f in self.curator.schema.columns if f.name in self.counted}
        distances, orders = find_pairs(self.curator, own, heads, budget, anchor)
        share = _DISTANCE_WORTH * len(distances) / (len(self.counted) + _DISTANCE_WORTH * len(distances) or 1)
        counted = {**self.counted, **self.count_made(distances, budget.share(share))}
        return replace(self, counted=counted, made=(*self.made, *distances), rules=(*self.rules, *orders))

    def with_cycles(self, budget: Budget, names: Collection[str]) -> Self:
        """With the weekday and the hour of those times in which they are uneven."""
        followers = {made.follower for made in self.made if isinstance(made, Distance)}
        own = {name: each for name, each in self.counted.items() if name in names and name not in followers}
        phases = possible_phases({name: each for name, each in own.items() if not is_made(name)})
        share = _PHASE_WORTH * len(phases) / (len(self.counted) + len(phases) or 1)
        counted = self.count_made(phases, budget.share(share))
        phases = [phase for phase in phases if is_uneven(counted[phase.name])]
        counted = {**self.counted, **{phase.name: counted[phase.name] for phase in phases}}
        return replace(self, counted=counted, made=(*self.made, *phases))

    def counted_again(self, budget: Budget) -> Self:
        counted = count_again(through(self.curator, View(self.made)), self.counted, budget)
        return replace(self, counted=counted, rows=row_count(counted.values()))

    def planned(self, budget: Budget, drawn: int, given: int = 0) -> Self:
        """With the cells and the number of marginals that `budget` affords. Cells that it has already are kept."""
        plan = Plan.afforded(self.curator.schema, budget, self.people.typical_pair, self.rows, drawn, given)
        coarse = {name: c.coarsened(plan.least_rows, plan.most_cells, self.rows) for name, c in self.counted.items()}
        return replace(self, coarse={**coarse, **self.coarse}, marginals=plan.marginals)


def modelled(coarse: Coarsening, factor: np.ndarray, counted: Counted | None) -> ColumnModel:
    cells = np.array(coarse.axis.cuts), np.array(coarse.axis.merged), coarse.fine_shares, factor
    if not (counted and (search := counted.search)):
        return ColumnModel(*cells)
    spikes = search.ruler.values(np.array(list(search.found)))
    return ColumnModel(*cells, search.ruler.step, spikes, np.array(list(search.found.values())) / counted.rows)
