"""A table whose relations are bought stage by stage, and whose mixture is fitted once, at the end."""

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.made_columns import is_made
from mechanisms.privacy.views import View, through
from mechanisms.products.synthetic_table.cells import Coarsening
from mechanisms.products.synthetic_table.certainties.blocks import Column
from mechanisms.products.synthetic_table.certainties.finding import blocks_to_fit, find_certainties
from mechanisms.products.synthetic_table.certainties.learning import budget_for_rules
from mechanisms.products.synthetic_table.certainties.sieve import Sieve
from mechanisms.products.synthetic_table.mixture import Observation
from mechanisms.products.synthetic_table.model import TableModel
from mechanisms.products.synthetic_table.relations import Given, Relations
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.products.synthetic_table.tables import Fitted, Table, Wanted, modelled
from mechanisms.schema.rules import Rule

_TIMES_A_STAGE = 4  # the most that a search plans with, so that its share leaves half of the stage to the relations


class TableDraft:
    def __init__(
        self, table: Table, whole: Budget, given: Given, rng: np.random.Generator, earlier: "TableDraft | None" = None
    ) -> None:
        """`whole` is what the table's cells are planned for. It keeps the marginals of an `earlier` plan."""
        self.table, self.whole, self._given = table, whole, given
        self._curator = curator = through(table.curator, View(table.made))
        self.names, people = [each.name for each in curator.schema.columns], table.people
        if table.marginals:
            drawn = [each.axis for at, each in enumerate(self._coarse) if at not in given.columns]
            people = people.with_overlaps(curator, drawn, whole.at_most(curator.left.times(_TIMES_A_STAGE)))
        self._relations = Relations(curator, people, self._coarse, table.rows, given, rng, table.stored)
        self._learned: tuple[Rule, ...] = earlier._learned if earlier else ()
        self._blocks: list[Observation] = []
        if earlier:
            alike = set(self.names) & set(earlier.names) - earlier._made_otherwise(table)
            self._relations.take_over([joint for joint, _ in earlier._relations.joints if alike >= set(joint.names)])
            self._learned = tuple(rule for rule in self._learned if alike >= set(rule.columns))

    def begin(self, budget: Budget, wanted: Wanted) -> None:
        """The first stage of a plan, which looks for rules too."""
        table, most = self.table, self.whole.at_most(budget.times(_TIMES_A_STAGE))
        sieve = Sieve(self._curator, table.rows, table.people.by_size.sum() if table.people.kept else table.rows)
        for_rules = budget_for_rules(sieve, len(self._own), most, bool(self._given.columns))
        self.whole -= for_rules
        self.buy(budget - for_rules, wanted)
        if for_rules.units:
            fixed, joints = {self.names[at] for at in self._given.columns}, self._relations.on_its_grids
            self._learned, self._blocks = find_certainties(
                self._curator.schema, sieve, self._ruled(), fixed, joints, self._known, for_rules
            )

    def buy(self, budget: Budget, wanted: Wanted) -> None:
        self._relations.buy(budget, self.whole, self.table.marginals, wanted.among(self.names))

    def serves(self, wanted: Wanted) -> bool:
        wishes = wanted.among(self.names)
        return bool(wishes.sets or (wishes.target is not None and self.table.marginals))

    def give(self, table: Table, given: Given) -> None:
        self.table, self._given = table, given
        self._relations.give(self._coarse, given)

    def rough(self) -> Fitted:
        return self._fitted(self._relations.factors)

    def finish(self, rng: np.random.Generator) -> Fitted:
        variance = min((float(seen.variance) for _, seen in self._relations.joints), default=1 / self.table.rows)
        blocks = blocks_to_fit(self._ruled(), self._known, self._learned, self._blocks, variance)
        return self._fitted(self._relations.fit(blocks, rng))

    def _fitted(self, factors: list[np.ndarray]) -> Fitted:
        table, people, joints = self.table, self.table.people, self._relations.joints
        columns = list(map(modelled, self._coarse, factors, map(table.counted.get, self.names)))
        size, measured = round(table.rows + people.surplus), [joint.names for joint, _ in joints]
        rules = (*table.rules, *self._learned)
        model = TableModel(table.curator.schema, size, columns, people.shares_by_size(), measured, table.made, rules)
        return Fitted(model, table.counted, table.coarse, [seen for _, seen in joints])

    @property
    def _coarse(self) -> list[Coarsening]:
        return [self.table.coarse[name] for name in self.names]

    @property
    def _own(self) -> list[str]:
        return [each.name for each in self.table.curator.schema.columns if not is_made(each.name)]

    @property
    def _known(self) -> tuple[Rule, ...]:
        return (*self.table.declared, *self.table.rules)

    def _ruled(self) -> list[Column]:
        table, joints = self.table, self._relations.on_its_grids
        return [
            Column(self.names.index(name), table.coarse[name], _ruler(table, name), joints, table.rows)
            for name in self._own
        ]

    def _made_otherwise(self, other: Table) -> set[str]:
        """A level has its scores from the cells of its plan, so one name may stand for two things."""
        return {made.name for made in {*self.table.made, *self.table.of_view} - {*other.made, *other.of_view}}


def _ruler(table: Table, name: str) -> Ruler | None:
    schema, counted = table.curator.schema, table.counted.get(name)
    if counted and counted.search:
        return counted.search.ruler
    return None if schema[name].is_category else Ruler.of(schema, schema[name])
