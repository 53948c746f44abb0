"""The answers that a model rests on, kept so that a larger order can sharpen them.

Questions are laid out to suit a budget: so many cells, such a bound, a tree so deep. After a small rise it is best to
ask the same ones again, since both answers then count. After a large one it is best to lay out finer ones.
"""

from dataclasses import dataclass

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.noise import Noise
from mechanisms.privacy.pooling import Pool
from mechanisms.privacy.queries import ONE_PERSON, Query

_COARSENESS = 0.35  # higher lays out new questions after a smaller rise; this does so at about 1.7 times the ε


def precision(budget: Budget) -> float:
    """Of a count that it buys. The precisions of independent answers add, in either currency."""
    return 1 / Noise.bought(budget, ONE_PERSON).variance


class Answers(Pool):
    """A pool that knows which budget its questions were laid out for, and what they have had since."""

    def __init__(self, curator: Measurer, budget: Budget, earlier: "Answers | None" = None) -> None:
        super().__init__(curator, earlier)
        self._laid_out_for = self._held = precision(budget)

    def __getitem__(self, query: Query) -> Measurement:
        return self._seen[query]

    def are_outgrown_by(self, budget: Budget, coarseness: float = _COARSENESS) -> bool:
        """Whether new questions on `budget` alone would do better than these on all that was spent.

        `coarseness` is the harm of a layout that was meant for more noise, over the harm of that noise itself.
        """
        pooled = self._held + precision(budget)
        return bool(pooled / precision(budget) < (pooled / self._laid_out_for) ** coarseness)

    def continued(self, curator: Measurer, budget: Budget) -> "Answers":
        """A copy for a stage that spends `budget` on the same layout."""
        more = Answers(curator, budget, self)
        more._laid_out_for, more._held = self._laid_out_for, self._held + precision(budget)
        return more


@dataclass(frozen=True)
class PlanningCount:
    """A head count to plan with: the listing's, or else the mean of those that the stages paid for."""

    mean: float = 0
    precision: float = 0
    people: float = 1
    """Never so few that noise could account for it."""

    def recounted(self, curator: Measurer, budget: Budget) -> "PlanningCount":
        pooled = self.precision + precision(budget)
        mean = self.mean + (curator.people_to_plan_with(budget) - self.mean) * (precision(budget) / pooled)
        return PlanningCount(mean, pooled, max(mean, pooled**-0.5 if curator.listed_people is None else 0, 1))
