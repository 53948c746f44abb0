"""Building on the answers of earlier stages. It is post-processing, so every new answer is paid for as usual."""

from collections.abc import Sequence

from mechanisms.privacy.budget import Budget, total
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.queries import Query


class Pool:
    """A query that is asked again is answered by all its answers together."""

    def __init__(self, curator: Measurer, earlier: "Pool | None" = None) -> None:
        self.curator = curator
        self._seen: dict[Query, Measurement] = dict(earlier._seen) if earlier else {}

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self._seen!r})"

    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        for query, answer in zip(queries, self.curator.measure_each(queries, budgets) if queries else (), strict=True):
            before = self._seen.get(query)
            self._seen[query] = before.pooled_with(answer) if before else answer
        return [self._seen[query] for query in queries]


def last_rounds(rounds: Sequence[Budget], budget: Budget) -> tuple[Budget, ...]:
    """The last of a fresh order's `rounds`, as far back as `budget` goes. Earlier stages stand in for the others.

    If it cannot pay for the very last, there are none: asking the earlier last round again then does more good.
    """
    *before, last = rounds
    if budget.units < last.units:
        return ()
    spare = budget - last
    while before and total(before).units - before[0].units / 2 > spare.units:
        del before[0]
    return (*spare.split(*(each.units or 1 for each in before)), last) if before else (budget,)
