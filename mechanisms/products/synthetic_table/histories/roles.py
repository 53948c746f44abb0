"""Which columns never change within a person, and which one orders their rows: as declared, or found with noise."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mechanisms.ingest.names.hints import words
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.contributions import Contributions
from mechanisms.privacy.curator import Measurer
from mechanisms.privacy.made_columns import CONSTANT, COUNTING, VARYING, Course
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.privacy.noise import share_needed
from mechanisms.privacy.views import View, Viewed
from mechanisms.schema.fields import Field

_NOISES = (0.005, 0.06)  # of the people with several rows: what tells rare changes from none, and what tells any
_SHARES, _USUAL_SHARE = (0.005, 0.1), 0.03  # the least and the most to spend, and the most for the finer of the two
_SLIPS, _NEVER_FIXED = 0.02, 0.3  # shares of people whose value varies: the first are taken for slips of the pen
_MOSTLY = 0.8  # of those who vary, for a column that counts their rows
_IN_TIME = re.compile(
    r"\b(time|timestamp|date|year|yr|quarter|month|week|day|hour|minute|second|period|wave|round|step|seq|sequence"
    r"|visit|session|cycle|occasion|trial|season|semester|jahr|monat|woche|tag|ano|mes|semana|dia|annee|mois|jour)s?\b"
)
_NO_MOMENT = re.compile(r"\b(per|in|of|until|late|duration|length|spent|stay|stayed|total|worked|weekday|wait\w*)\b")


@dataclass(frozen=True)
class Roles:
    order: str | None
    fixed: tuple[str, ...]
    """Those that were found may still be rare events, which few people have and so few vary in."""
    varying: Mapping[str, float] = field(default_factory=dict)
    """For each fixed column that was found, the share of people with several rows in whom it varies."""
    noise: float = 0
    """The deviation of such a share."""

    def is_fixed(self, name: str, shares: np.ndarray, by_size: np.ndarray) -> bool:
        """Whether it varies far less than it would if rows were unrelated, given the `shares` of its values."""
        if name not in self.varying:
            return True
        sizes, people = np.arange(2, len(by_size) + 1)[:1_000], by_size[1:][:1_000]
        alike = np.power.outer(shares[shares > 1e-3], sizes).sum(axis=0)
        by_chance = 1 - people @ alike / max(by_size[1:].sum(), 1e-9)
        return bool(by_chance > 3 * self.noise and self.varying[name] < by_chance / 2)


def find_roles(curator: Measurer, people: Contributions, budget: Budget) -> Roles:
    schema, declared = curator.schema, curator.schema.history
    open_fields = [each for each in schema.columns if each.name not in (declared.order, *(declared.fixed or ()))]
    if declared.fixed is not None:
        open_fields = [] if declared.order else [each for each in open_fields if _can_order(each)]
    several = max(people.by_size[1:].sum(), 1)
    fine, rough = (share_needed(budget, noise * several) * len(open_fields) for noise in _NOISES)
    share = round(float(np.clip(max(min(fine, _USUAL_SHARE), rough), *_SHARES)), 4)
    courses = {each.name: Course(each.name) for each in open_fields}
    if not courses:
        return Roles(declared.order, declared.fixed or ())
    queries = [
        Viewed(View((each,), of_people=True), Marginal((Axis(each.name, (CONSTANT, COUNTING, VARYING)),)))
        for each in courses.values()
    ]
    answers = curator.measure_each(queries, budget.share(share).split(*[1] * len(queries)))
    counts = np.array([answer.values[: VARYING + 1] for answer in answers])
    of_counters, of_varying, noise = _shares(counts, answers[0].noise.deviation)
    counting, varying = (dict(zip(courses, each, strict=True)) for each in (of_counters, of_varying))
    steady = {name: share for name, share in varying.items() if share < np.clip(3 * noise, _SLIPS, _NEVER_FIXED)}
    moving = [each for each in open_fields if each.name not in steady and _can_order(each)]
    counters = {name for name, share in counting.items() if share > _MOSTLY}
    order = declared.order or _order(moving, counters)
    return Roles(order, tuple(steady), steady, noise) if declared.fixed is None else Roles(order, declared.fixed)


def _shares(counts: np.ndarray, deviation: float) -> tuple[np.ndarray, np.ndarray, float]:
    """Of the people with several rows: those whose rows each column counts, those in whom it varies, and their noise.

    All columns count the same people, so a column's surplus over the others is noise, of which each cell has a third.
    """
    totals = counts[:, [CONSTANT, COUNTING, VARYING]].sum(axis=1)
    several, counts = max(float(totals.mean()), 1), counts - (totals - totals.mean())[:, None] / 3
    noise = deviation * math.sqrt(2 / 3 + 4 / 3 / len(counts)) / several
    return counts[:, COUNTING] / several, (counts[:, COUNTING] + counts[:, VARYING]) / several, noise


def names_a_moment(name: str) -> bool:
    return bool(_IN_TIME.search(words(name))) and not _NO_MOMENT.search(words(name))


def _can_order(field: Field) -> bool:
    return not field.is_category or field.category_numbers is not None or field.categories_ordered


def _order(moving: list[Field], counters: set[str]) -> str | None:
    """A date, else a column that counts each person's rows, else one that is named for a moment."""
    dates = [each for each in moving if each.has_period]
    counting = [each for each in moving if each.name in counters]
    named = [each for each in moving if names_a_moment(each.name)]
    return next((each.name for each in (*dates, *counting, *named)), None)
