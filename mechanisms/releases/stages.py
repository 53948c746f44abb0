"""Measuring once: which earlier stages an order rests on, and which it adds. It rests on public facts alone.

A stage is a run of steps with a budget of its own. It sees the answers of the stages before it, its forerunners, and
nothing else of the rows. So a release that rests on a stage and all its forerunners loses the sum of their budgets,
and all releases together lose the sum over the different stages, which is what the ledger is charged.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, Protocol, TypeVar

from mechanisms.privacy.budget import Budget, Currency

_LEAST_STAGE = 0.05  # of an order's budget; less would not lower the noise by enough to see, and is left unspent
_MOST_STAGES = 8  # in a run; more saves budget on many small rises in ε, and takes longer to replay
_LEAST_WORTH = 0.5  # at δ=0; less saves more budget, and lets a release be noisier beside a fresh one


class Measured(Protocol):
    @property
    def units(self) -> Any: ...

    @property
    def wishes(self) -> Mapping[str, Any]: ...

    @property
    def can_continue(self) -> bool: ...


S = TypeVar("S", bound=Measured)


@dataclass(frozen=True)
class NewStage:
    units: int
    wishes: Mapping[str, Any] = field(default_factory=dict)
    """What one buyer alone wants. No stage follows such a one, so what all buyers share never depends on it."""


@dataclass(frozen=True)
class Plan(Generic[S]):
    shared: Sequence[S]
    new: Sequence[NewStage]
    worth: Budget
    """The budget of a fresh order with about as much noise."""

    @property
    def reused_units(self) -> int:
        return sum(stage.units for stage in self.shared)

    @property
    def new_units(self) -> int:
        return sum(stage.units for stage in self.new)


def plan(runs: Iterable[Sequence[S]], budget: Budget, own_share: float, wishes: Mapping[str, Any]) -> Plan[S]:
    """The cheapest way to spend `budget`, and of equals the sharpest and then the first.

    Each run is a stage of the same topic, after all its forerunners. The last `own_share` of a budget is a stage apart,
    so that an order with `wishes` can take all that comes before it.
    """
    own = budget.share(own_share).units
    fresh = _following((), budget, own, wishes)
    assert fresh
    plans: list[Plan[S]] = [Plan((), fresh, budget)]
    for run in runs:
        if (new := _following(run, budget, own, wishes)) is not None:
            worth = _pooled([*run, *new], budget) / _pooled(fresh, budget)
            if not new or (worth >= _LEAST_WORTH and len(run) + len(new) <= _MOST_STAGES):
                plans.append(Plan(run, new, replace(budget, units=min(budget.units, round(budget.units * worth)))))
    return min(plans, key=lambda each: (each.new_units, -each.worth.units))


def _following(run: Sequence[Measured], budget: Budget, own: int, wishes: Mapping[str, Any]) -> list[NewStage] | None:
    """What an order must add to `run`, or None if it cannot rest on it."""
    spent, least = sum(stage.units for stage in run), _LEAST_STAGE * budget.units
    left, common = budget.units - spent, budget.units - own - spent
    if left < 0:
        return None
    if run and left < least and run[-1].wishes == wishes:
        return []
    if (wishes and common < 0) or any(stage.wishes or not stage.can_continue for stage in run):
        return None
    if common < least or common == left:
        return [NewStage(left, wishes)]
    return [NewStage(common), NewStage(left - common, wishes)]


def _pooled(stages: Sequence[Measured | NewStage], budget: Budget) -> float:
    """Gaussian answers add up as their budgets do. Laplace answers add up as the sides of a right triangle."""
    units = [stage.units for stage in stages]
    return sum(units) if budget.currency is Currency.RHO else math.hypot(*units)
