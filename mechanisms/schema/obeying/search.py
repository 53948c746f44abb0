"""A complete search for one row that obeys a tangle of rules.

It takes a row from what is still allowed, finds a rule that this breaks, and tries each way to rule the breach out.
A set of stretches is the bits of an integer.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from mechanisms.schema.obeying.tangles import Box, Tangle
from mechanisms.schema.rules import Ordered

Row = dict[str, int]
"""Each column's stretch."""
_Way = tuple[str, int]
"""A column, and the stretches to which it is to be kept."""
_LOOKS_AT_AN_ORDERING = 30  # it takes about as long as so many looks at a box


class TooIntricateError(Exception):
    pass


@dataclass
class Effort:
    """Looks at a rule that are left. By default, about a second's worth."""

    left: int = 1_500_000

    def spend(self, looks: int) -> None:
        self.left -= looks
        if self.left < 0:
            raise TooIntricateError


class Search:
    def __init__(self, tangle: Tangle, effort: Effort, liked: Row | None = None) -> None:
        """It leans toward the `liked` stretches."""
        self._tangle, self._effort = tangle, effort
        self._allowed = {name: _bits(column.allowed) for name, column in tangle.columns.items()}
        self._boxes = [[_as_ways(box) for box in tangle.forbidden(rule)] for rule in tangle.rules]
        self._premises = [_as_ways(tangle.premise(rule)) for rule in tangle.rules]
        self._liked = liked or {}

    def row(self, premises: Iterable[int] = (), rules: Collection[int] | None = None) -> Row | None:
        """One that meets the premises of some rules, and obeys `rules`, or all. Both are indices in the tangle."""
        rules = range(len(self._boxes)) if rules is None else rules
        boxes = [box for at in rules for box in self._boxes[at]]
        orderings = {at: rule for at in rules if isinstance(rule := self._tangle.rules[at], Ordered)}
        start = dict(self._allowed)
        for name, bits in (way for at in premises for way in self._premises[at]):
            start[name] &= bits
        pending = [start] if all(start.values()) else []
        while pending:
            allowed = pending.pop()
            self._effort.spend(len(boxes) + len(allowed))
            row = {name: self._pick(name, bits) for name, bits in allowed.items()}
            breaches = [[(name, ~bits) for name, bits in box] for box in boxes if _lies_in(row, box)]
            if not (breaches := breaches or self._out_of_order(row, orderings)):
                self._liked = self._liked or row  # later searches start from it, and so have little to mend
                return row
            self._effort.spend(sum(map(len, breaches)))
            ways = min(([way for way in ways if allowed[way[0]] & way[1]] for ways in breaches), key=len)
            pending += reversed(_branches(allowed, ways))
        return None

    def _pick(self, name: str, bits: int) -> int:
        """The allowed stretch nearest to the liked one."""
        liked = self._liked.get(name, 0)
        above = bits >> liked
        up, down = (above & -above).bit_length() - 1, liked + 1 - (bits & (1 << liked) - 1).bit_length()
        return liked + up if above and (up <= down or down > liked) else liked - down

    def _out_of_order(self, row: Row, orderings: Mapping[int, Ordered]) -> list[list[_Way]]:
        """The ways out of a chain of orderings that lifts a column above its stretch, if there is one."""
        columns = self._tangle.columns
        binding = {at: rule for at, rule in orderings.items() if _lies_in(row, self._premises[at])}
        lows = {name: columns[name].lows[row[name]] for rule in binding.values() for name in rule.columns}
        chains: dict[str, list[int]] = {name: [] for name in lows}
        is_moving = True
        while is_moving:
            is_moving = False
            self._effort.spend(_LOOKS_AT_AN_ORDERING * len(binding))
            for at, rule in binding.items():
                least = self._tangle.least_second(rule, lows[rule.first])
                if least <= lows[rule.second]:
                    continue
                chain = [*chains[rule.first], at]
                if least > columns[rule.second].highs[row[rule.second]]:
                    origin = binding[chain[0]].first
                    higher, lower = _bits(columns[rule.second].highs >= least), (1 << row[origin]) - 1
                    exempt = [(name, ~bits) for link in chain for name, bits in self._premises[link]]
                    return [[(rule.second, higher), (origin, lower), *exempt]]
                lows[rule.second], chains[rule.second], is_moving = least, chain, True
        return []


def _branches(allowed: dict[str, int], ways: list[_Way]) -> list[dict[str, int]]:
    """Each leaves out what those before it cover."""
    branches = []
    for name, bits in ways:
        if allowed[name] & bits:
            branches.append(allowed | {name: allowed[name] & bits})
            allowed = allowed | {name: allowed[name] & ~bits}
    return branches


def _lies_in(row: Row, box: list[_Way]) -> bool:
    return all(bits >> row[name] & 1 for name, bits in box)


def _as_ways(box: Box) -> list[_Way]:
    return [(name, _bits(marked)) for name, marked in box.items()]


def _bits(marked: np.ndarray) -> int:
    return int.from_bytes(np.packbits(marked, bitorder="little").tobytes(), "little")
