"""Spends the budget: how busy people are, then the map, and then the questions that are laid out on that map."""

from dataclasses import dataclass

import numpy as np

from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurer
from mechanisms.products.shared.layouts import Answers, PlanningCount
from mechanisms.products.synthetic_mobility.model import Survey
from mechanisms.products.synthetic_mobility.routines.density import measure_density
from mechanisms.products.synthetic_mobility.routines.fitting import Findings, fitted
from mechanisms.products.synthetic_mobility.routines.layout import Census, Questions, Split, clarity_of
from mechanisms.products.synthetic_mobility.routines.model import RoutineModel

_HEAD_COUNT_SHARE = 0.02  # more splits the rest better, and leaves less to split


@dataclass(frozen=True)
class RoutineSurvey(Survey):
    count: PlanningCount
    split: Split
    found: Findings

    def extended(self, curator: Measurer, spent: Budget, budget: Budget, rng: np.random.Generator) -> "RoutineSurvey":
        return survey(curator, budget, spent + budget, self)

    def model(self, rng: np.random.Generator) -> RoutineModel:
        return fitted(self.found, self.ground, rng)


def survey(curator: Measurer, budget: Budget, in_all: Budget, earlier: RoutineSurvey | None = None) -> RoutineSurvey:
    """`in_all` is `budget` and what the `earlier` survey cost."""
    schema, before = curator.schema, earlier.found if earlier else None
    count = (earlier.count if earlier else PlanningCount()).recounted(curator, budget.share(_HEAD_COUNT_SHARE))
    clarity = clarity_of(count.people, in_all)
    kept = earlier if earlier and not earlier.found.answers.are_outgrown_by(budget) else None
    if kept:
        split, census, answers = kept.split, kept.found.census, kept.found.answers.continued(curator, budget)
    else:
        split, census = Split.for_clarity(clarity), Census.laid_out(schema, clarity)
        answers = Answers(curator, budget, before.answers if before else None)
    budgets = split.of(curator.left)

    answers.measure_each([census.days, census.records], [budgets["days"], budgets["records"]])
    weighing = census.weighing(answers, count.people, in_all)
    density = measure_density(curator, budgets["map"], weighing, before.density if before else None)
    questions = kept.found.questions if kept else Questions.laid_out(schema, density, weighing, budgets, clarity)
    asked = {name: query for name, query in vars(questions).items() if name in budgets}
    answers.measure_each(list(asked.values()), [budgets[name] for name in asked])
    return RoutineSurvey(count, split, Findings(schema, count.people, census, density, questions, answers))
