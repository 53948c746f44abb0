"""Rules that share columns, and so must be obeyed together, put in terms of stretches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mechanisms.schema.conditions import Clause
from mechanisms.schema.domains import Domains
from mechanisms.schema.obeying.stretches import Stretches
from mechanisms.schema.rules import Implication, Ordered, Rule

Box = dict[str, np.ndarray]
"""The rows in which each of some columns lies in one of its marked stretches."""
Ends = dict[str, np.ndarray]
"""For each column, every row's least or greatest possible value."""


@dataclass(frozen=True)
class Tangle:
    rules: tuple[Rule, ...]
    columns: Mapping[str, Stretches]

    @classmethod
    def of(cls, schema: Domains, rules: Sequence[Rule]) -> "Tangle":
        clauses: dict[str, list[Clause]] = {name: [] for rule in rules for name in rule.columns}
        for rule in rules:
            for clause in (*rule.given, *rule.then) if isinstance(rule, Implication) else ():
                clauses[clause.column].append(clause)
        return cls(tuple(rules), {name: Stretches.of(schema, name, clauses[name]) for name in sorted(clauses)})

    @property
    def orderings(self) -> list[Ordered]:
        return [rule for rule in self.rules if isinstance(rule, Ordered)]

    def premise(self, rule: Rule) -> Box:
        """The rows of which the rule asks something."""
        if isinstance(rule, Implication):
            box: Box = {}
            for clause in rule.given:
                box[clause.column] = box.get(clause.column, True) & self._held(clause)
            return box
        lows = (self.columns[name].lows for name in rule.columns)
        return dict(zip(rule.columns, map(_is_quantity, lows, rule.codes), strict=True))

    def forbidden(self, rule: Rule) -> list[Box]:
        """A row breaks an implication just when it lies in one of these."""
        if isinstance(rule, Ordered):
            return []
        given = self.premise(rule)
        return [given | {each.column: given.get(each.column, True) & ~self._held(each)} for each in rule.then]

    def least_second(self, rule: Ordered, first: np.ndarray) -> np.ndarray:
        """NaN where `first` is no quantity."""
        least = np.where(_is_quantity(first, rule.codes[0]), first, np.nan)
        if rule.steps != (1, 1):
            least = least // rule.steps[0] * rule.steps[1]
        return np.ceil(least) if self.columns[rule.second].is_whole else least

    def greatest_first(self, rule: Ordered, second: np.ndarray) -> np.ndarray:
        greatest = np.where(_is_quantity(second, rule.codes[1]), second, np.nan)
        if rule.steps != (1, 1):
            greatest = (greatest // rule.steps[1] + 1) * rule.steps[0] - 1
        return np.floor(greatest) if self.columns[rule.first].is_whole else greatest

    def raise_lows(self, lows: Ends, highs: Ends) -> np.ndarray:
        """Raise them as the orderings demand. It gives, for each ordering, the rows that cannot obey it.

        Where a row can obey them all, its `lows` then do.
        """
        orderings, is_moving = self.orderings, True
        broken = np.zeros((len(orderings), len(next(iter(lows.values()), ()))), bool)
        while is_moving:
            is_moving = False
            for at, rule in enumerate(orderings):
                low, high = lows[rule.second], highs[rule.second]
                least = np.where(_is_quantity(low, rule.codes[1]), self.least_second(rule, lows[rule.first]), np.nan)
                broken[at] = least > high
                if (rises := (least > low) & ~broken[at]).any():
                    lows[rule.second], is_moving = np.where(rises, least, low), True
        return broken

    def lower_highs(self, lows: Ends, highs: Ends) -> None:
        is_moving = True
        while is_moving:
            is_moving = False
            for rule in self.orderings:
                high, greatest = highs[rule.first], self.greatest_first(rule, highs[rule.second])
                if (falls := (lows[rule.first] <= greatest) & (greatest < high)).any():
                    highs[rule.first], is_moving = np.where(falls, greatest, high), True

    def _held(self, clause: Clause) -> np.ndarray:
        return clause.holds(self.columns[clause.column].lows)


def tangled(rules: Sequence[Rule]) -> list[list[int]]:
    """The rules' indices, in groups that share no column."""
    groups: list[tuple[set[str], list[int]]] = []
    for at, rule in enumerate(rules):
        met = [group for group in groups if not group[0].isdisjoint(rule.columns)]
        names = {*rule.columns, *(name for group in met for name in group[0])}
        indices = sorted([at, *(index for group in met for index in group[1])])
        groups = [*(group for group in groups if group[0].isdisjoint(names)), (names, indices)]
    return sorted(indices for _, indices in groups)


def _is_quantity(places: np.ndarray, codes: Sequence[float]) -> np.ndarray:
    return np.asarray(~np.isnan(places) & ~np.isin(places, codes) if codes else ~np.isnan(places))
