"""From suspects to rules: guesses are sieved, and all that is left is checked by measurements of its own.

The fitted model has no say, since its single-precision sums differ between processors and a retry must ask the same.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import chain, combinations

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.products.synthetic_table.certainties.blocks import Block, Column, Joints, Side, alike_sides
from mechanisms.products.synthetic_table.certainties.ladders import rungs, standing_rungs
from mechanisms.products.synthetic_table.certainties.sieve import Count, Sieve
from mechanisms.products.synthetic_table.certainties.suspects import guesses, looking_empty, pair_tables
from mechanisms.products.synthetic_table.certainties.thresholds import Threshold, possible_thresholds, shared_strips

_SHARE = 0.06  # of the budget for relations: more tells smaller groups from none, and measures relations worse
_SHARE_BESIDE_PEOPLE = 0.12  # about as much in all, since a history's rows have half the budget
_SIEVES = (0.35, 2.5), (0.12, 2)  # for each round of guesses, its share at most, and the clarity that it asks for
_AMPLE_CLARITY, _LEAST_FOR_A_SIEVE = 4, 0.02
_CHECKS = 0.25, 0.3, 0.45  # of what the guesses leave; each is less thinned by the blocks that the last one dropped
_BARS = 2.5, 1.75, 1.5  # in deviations, after each: higher loses fewer true rules, and forbids more real rows
_LEAST = 10  # in deviations of a check, the rows that unrelated columns would put in a block worth asking about
_FEWEST_ROWS = 8  # in such blocks; a smaller table keeps the share for its relations
_MAX_PAIRS, _ROWS_IN_ALL_PAIRS = 1_500, 1e8  # more guess about more pairs, each of which is a pass over the rows
_MAX_BLOCKS, _MAX_OF_A_PAIR, _MAX_RULES = 20_000, 400, 100  # more take longer to ask about, and to keep
_FAINT, _CLEAR = 2.5, 3.5  # in deviations
_CLARITY_A_DEVIATION = 12  # a count may be further from zero, the more rows the block lacks
_AT_RISK = 0.01  # the share of real rows that rules may be expected to forbid; more learns more on small tables
_NEW = 0.3  # of the least block, what a rule must add to the others of its columns


def budget_for_rules(sieve: Sieve, columns: int, budget: Budget, has_given: bool) -> Budget:
    """The part of `budget` to keep back, which is nothing where noise would hide any rule."""
    share = budget.share(_SHARE_BESIDE_PEOPLE if has_given else _SHARE)
    pays = columns > 1 and share.units > 1_000 and sieve.rows > _FEWEST_ROWS * _least(sieve, share)
    return share if pays else budget.share(0)


def _least(sieve: Sieve, budget: Budget) -> float:
    return _LEAST * sieve.deviation(budget.share(0.5))


class Learner:
    def __init__(self, sieve: Sieve, budget: Budget) -> None:
        self._sieve, self._rows, self._budget, self._left = sieve, sieve.rows, budget, budget
        self._least, self._counts = _least(self._sieve, budget), self._sieve.counts
        self.checked: dict[Block, Count] = {}
        """The blocks that passed a first check, empty or not."""

    def empty_blocks(self, columns: Sequence[Column], given: Collection[str], joints: Joints) -> list[Block]:
        """The surest first. Two columns that are both `given` are not asked about."""
        suspects, thresholds = self._suspects(columns, given, joints)
        for number, (bar, budget) in enumerate(zip(_BARS, self._left.split(*_CHECKS), strict=True)):
            ends = [end for each in thresholds for end in each.ends]
            strips = shared_strips(thresholds) if number else {}
            ladders = [rung for block in suspects for rung in rungs(block) if number]
            self._sieve.check([*suspects, *ends, *ladders], strips, budget)
            self.checked |= {block: self._counts[block] for block in suspects if number}
            suspects, thresholds = self._standing(suspects, thresholds, bar)
        suspects = [block for block in suspects if self._clarity(block) >= _LEAST]
        steps = [each.settled(self._counts) for each in thresholds if self._clarity(each.ends[0]) >= _LEAST]
        sure = [*chain(*steps), *self._mutual(suspects)]
        likely = self._worth_the_risk([block for block in suspects if block not in sure])
        above = [rung for block in likely for rung in standing_rungs(block, self._counts, self._rows)]
        return list(dict.fromkeys([*self._distinct(sure, likely), *above]))[:_MAX_RULES]

    def _standing(
        self, suspects: list[Block], thresholds: list[Threshold], bar: float
    ) -> tuple[list[Block], list[Threshold]]:
        """Of those that say the same about alike sides, one. A row that breaks them would be thinned among all."""
        suspects = list(filter(self._stands, suspects))
        mutual, faint = self._mutual(suspects), [block for block in suspects if self._counts[block].is_within(bar)]
        alike = alike_sides(mutual)
        lone: dict[frozenset[Side], Block] = {}
        for block in self._distinct(mutual, faint)[len(mutual) :]:
            lone.setdefault(frozenset(alike.get(side, side) for side in (block.first, block.second)), block)
        by_value = {(alike.get(t.value, t.value), t.beyond.column): t for t in filter(self._has_empty_ends, thresholds)}
        return [*mutual, *lone.values()], list(by_value.values())

    def _suspects(
        self, columns: Sequence[Column], given: Collection[str], joints: Joints
    ) -> tuple[list[Block], list[Threshold]]:
        tables = pair_tables({column.name: column for column in columns}, joints)
        pairs = combinations(sorted(columns, key=lambda column: column.name), 2)
        unmeasured = [(a, b) for a, b in pairs if (a, b) not in tables and not (a.name in given and b.name in given)]
        most = int(min(_MAX_PAIRS, _ROWS_IN_ALL_PAIRS / self._rows))
        unmeasured = unmeasured[:: math.ceil(len(unmeasured) / max(most, 1)) or 1]
        thresholds = [
            each
            for pair in [*tables, *unmeasured]
            for marked, number in (pair, pair[::-1])
            for each in possible_thresholds(marked, number, self._least)
            if not any(table.rules_out(end) for table in tables.get(pair, ()) for end in each.ends)
        ]
        seen = [
            block
            for each in tables.values()
            for block in self._largest(b for table in each for b in looking_empty(table, self._rows))[:_MAX_OF_A_PAIR]
        ]
        ends = dict.fromkeys(each.ends[0] for each in thresholds)
        guessed = dict.fromkeys(guesses(unmeasured, self._rows, self._least))
        passed = dict.fromkeys(self._sieved(self._largest(guessed), self._largest(ends)))
        suspects = self._largest([*seen, *(block for block in passed if block in guessed)])
        return suspects, [each for each in thresholds if each.ends[0] in passed]

    def _sieved(self, guessed: list[Block], favoured: list[Block]) -> list[Block]:
        """Most guesses hold many rows, which would be thinned among them and drown the checks."""
        for share, clarity in _SIEVES:
            guessed = self._sieve.legible(guessed, self._budget.share(share), clarity)
            favoured = self._sieve.legible(favoured, self._budget.share(share), 2 * clarity)
            if sum(block.unrelated(self._rows) for block in (*guessed, *favoured)) < self._rows:
                break
            while share > _LEAST_FOR_A_SIEVE and self._is_ample(0.7 * share, [*guessed, *favoured]):
                share *= 0.7
            self._sieve.sift([*guessed, *favoured], set(favoured), self._budget.share(share))
            self._left -= self._budget.share(share)
            guessed, favoured = (list(filter(self._stands, each)) for each in (guessed, favoured))
        return [*guessed, *favoured]

    def _is_ample(self, share: float, blocks: list[Block]) -> bool:
        return len(self._sieve.legible(blocks, self._budget.share(share), _AMPLE_CLARITY)) == len(blocks)

    def _largest(self, blocks: Iterable[Block]) -> list[Block]:
        large = [block for block in dict.fromkeys(blocks) if block.unrelated(self._rows) >= self._least]
        return sorted(large, key=lambda block: -block.unrelated(self._rows))[:_MAX_BLOCKS]

    def _stands(self, block: Block) -> bool:
        return self._counts[block].is_within(_FAINT) and self._is_thin(block)

    def _mutual(self, blocks: Sequence[Block]) -> list[Block]:
        """Those that are empty together with their converse. Chance seldom gives that, so less is asked of each."""
        counts = {block: self._counts[block] for block in blocks}
        return [
            block
            for block, count in counts.items()
            if block.converse in counts and block.is_even and count.plus(counts[block.converse]).is_within(_FAINT)
        ]

    def _has_empty_ends(self, threshold: Threshold) -> bool:
        return self._is_thin(threshold.ends[0]) and all(self._counts[end].is_within(_CLEAR) for end in threshold.ends)

    def _is_thin(self, block: Block) -> bool:
        return self._counts[block].rows < block.unrelated(self._rows) / 2

    def _clarity(self, block: Block) -> float:
        """How many deviations from empty it would be, if its columns were unrelated. A vague count shows nothing."""
        return block.unrelated(self._rows) / self._counts[block].deviation

    def _worth_the_risk(self, blocks: Sequence[Block]) -> list[Block]:
        """Noise hides a group of about one deviation, and the less a block lacks, the likelier it is to hold one."""
        clarity = {block: self._clarity(block) for block in blocks}
        empty = [
            block
            for block in sorted(blocks, key=lambda block: -clarity[block])
            if self._counts[block].is_within(clarity[block] / _CLARITY_A_DEVIATION)
        ]
        risks = [self._counts[block].deviation / (1 + clarity[block] / _LEAST) for block in empty]
        return empty[: np.count_nonzero(np.cumsum(risks) <= _AT_RISK * self._rows)]

    def _distinct(self, kept: Sequence[Block], others: Iterable[Block]) -> list[Block]:
        """All of `kept`, and then those of the `others` that larger ones do not mostly cover."""
        chosen, of_pair = list(dict.fromkeys(kept)), defaultdict(list)
        for block in chosen:
            of_pair[block.columns].append(block)
        for block in self._largest(others):
            if block.uncovered(of_pair[block.columns], self._rows) > _NEW * self._least:
                chosen.append(block)
                of_pair[block.columns].append(block)
        return chosen
