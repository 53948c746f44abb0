"""A larger order looks at the columns again, and pays only for the precision that earlier answers lack."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.curator import Chooser, Measurement
from mechanisms.privacy.marginals import Marginal
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.queries import Query
from mechanisms.privacy.scores import Scores
from mechanisms.privacy.views import Viewed

_LEAST_LACKING = 0.05  # of the precision that is asked for; less is not worth a question


class Recalling(Chooser):
    """A curator that keeps its answers. Joint counts pass it by, since the fit takes each of them as it is."""

    def __init__(self, curator: Chooser) -> None:
        self.schema, self.spends, self.facts = curator.schema, curator.spends, curator.facts
        self.listed_people, self._curator = curator.listed_people, curator
        self._answers: dict[Query, Measurement] = {}
        self._recalled: dict[Query, Measurement] = {}

    @property
    def left(self) -> Budget:
        return self._curator.left

    @contextmanager
    def recalling(self) -> Iterator[None]:
        """Within it, each answer so far counts toward the next one to its query. Further repeats are independent."""
        self._recalled = dict(self._answers)
        yield
        self._recalled = {}

    def choose(self, scores: Scores, budget: Budget, count: int = 1) -> list[int]:
        return self._curator.choose(scores, budget, count)

    def measure_each(self, queries: Sequence[Query], budgets: Sequence[Budget]) -> list[Measurement]:
        earlier = [self._recalled.pop(query, None) for query in queries]
        lacking = list(map(self._lacking, queries, budgets, earlier))
        asked = {at: budget for at, budget in enumerate(lacking) if budget}
        new = self._curator.measure_each([queries[at] for at in asked], list(asked.values())) if asked else []
        for at, answer in zip(asked, new, strict=True):
            earlier[at] = _pooled(earlier[at], answer)
            if not _is_joint(queries[at]):
                self._answers[queries[at]] = _pooled(self._answers.get(queries[at]), answer)
        return [answer for answer in earlier if answer]

    def _lacking(self, query: Query, budget: Budget, earlier: Measurement | None) -> Budget | None:
        if not earlier:
            return budget
        lacking = round(1 - Noise.bought(budget, query.sensitivity(self.schema)).variance / earlier.drawn.variance, 6)
        if lacking < _LEAST_LACKING:
            return None
        return budget.share(lacking if budget.currency is Currency.RHO else math.sqrt(lacking))


def _pooled(earlier: Measurement | None, answer: Measurement) -> Measurement:
    return earlier.pooled_with(answer) if earlier else answer


def _is_joint(query: Query) -> bool:
    return _is_joint(query.query) if isinstance(query, Viewed) else isinstance(query, Marginal) and len(query.axes) > 1
