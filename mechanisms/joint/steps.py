"""One step of a joint release, and the owner's side of it. The owner trusts nothing that the asking node claims."""

import hashlib
import json
import math
from dataclasses import astuple, dataclass
from typing import Annotated, Any, Self

import pydantic

from mechanisms.errors import InputError
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import ChangedQueryError, Curator, RefusedError
from mechanisms.privacy.journal import Entry, Journal, MemoryJournal
from mechanisms.privacy.mapping import Mapper
from mechanisms.privacy.noise import Noise, NoiseSource
from mechanisms.privacy.queries import Query
from mechanisms.releases.contract import Product
from mechanisms.releases.query_rules import MAX_CELLS, Rules, need, with_periods
from mechanisms.schema.model import Schema

MAX_STEPS = 400  # histories in 500 columns take about 160
MAX_STEP_BYTES = 900_000
MAX_PASSES = 512
MAX_VALUE = 10**17
"""Answers from every owner still add up within 64 bits."""
_MAX_SCALE = MAX_VALUE / 100


class _Message(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")


class Step(_Message):
    """Queries as JSON, and the units of budget to spend on each. Steps are numbered from 0, and asked in order."""

    number: Annotated[pydantic.StrictInt, pydantic.Field(ge=0, lt=MAX_STEPS)]
    queries: Annotated[list[dict[str, Any]], pydantic.Field(min_length=1, max_length=MAX_PASSES)]
    units: Annotated[list[pydantic.StrictInt], pydantic.Field(max_length=MAX_PASSES)]

    @property
    def digest(self) -> str:
        return hashlib.sha256(json.dumps(["step", self.queries, self.units], sort_keys=True).encode()).hexdigest()


class StepAnswer(_Message):
    """Each query's noisy cells, flattened."""

    number: pydantic.StrictInt
    values: list[list[pydantic.StrictInt]]


@dataclass(frozen=True)
class Load:
    """What queries take to send, to work out and to add noise to."""

    size: int = 0
    passes: int = 0
    cells: int = 0

    @classmethod
    def of(cls, query: Query, schema: Schema, rules: Rules) -> Self:
        return cls(len(json.dumps(query.to_json())), rules[type(query)].passes(query), math.prod(query.shape(schema)))

    def __add__(self, other: "Load") -> "Load":
        return Load(*map(sum, zip(astuple(self), astuple(other), strict=True)))

    @property
    def fits_a_step(self) -> bool:
        return self.size <= MAX_STEP_BYTES and self.passes <= MAX_PASSES and self.cells <= MAX_CELLS


def check_step(step: Step, schema: Schema, product: Product[Any, Any], paid: Budget) -> list[Query]:
    """The step's queries, or `InputError`. It judges by public facts alone, so it can come before the charge."""
    if len(step.units) != len(step.queries) or min(step.units) < 1:
        raise InputError("Each query needs its own budget, of at least one unit.", "step")
    if sum(step.units) > paid.units:
        raise InputError("This step needs more budget than was paid for.", "step")
    queries, load = [], Load()
    for number, (given, units) in enumerate(zip(step.queries, step.units, strict=True), start=1):
        try:
            queries.append(_checked(given, schema, product, Budget(paid.currency, units)))
        except InputError as error:
            raise InputError(f"Query {number} is refused. {error}", "step") from None
        load += Load.of(queries[-1], schema, with_periods(product.joint_queries))
        if not load.fits_a_step:
            raise InputError(
                f"A step may hold at most {MAX_STEP_BYTES:,} bytes of queries, {MAX_PASSES} passes over a column and "
                f"{MAX_CELLS:,} cells. Ask in several steps.",
                "step",
            )
    return queries


def recall_step(step: Step, paid: Budget, journal: Journal) -> StepAnswer | None:
    """The answer that stands, or None if the step may still be answered. It reads the journal alone.

    Raises `RefusedError` for a different query at a used step, a step out of turn, or one past what is left of `paid`.
    """
    if entry := journal.read(step.number):
        return _standing(step, entry)
    _spent_after(step, paid, journal)
    return None


def answer_step(
    step: Step,
    product: Product[Any, Any],
    mapper: Mapper,
    paid: Budget,
    journal: Journal,
    source: NoiseSource | None = None,
) -> StepAnswer:
    """The step's one answer. `paid` is the whole charge: the journal is the meter, so calls need no lock between them.

    Raises as `check_step` and `recall_step` do, before any read.
    """
    queries = check_step(step, mapper.schema, product, paid)
    entry = journal.read(step.number)
    if entry is None:
        spent = _spent_after(step, paid, journal)
        budgets = [Budget(paid.currency, units) for units in step.units]
        drawn = Curator(mapper, paid, MemoryJournal(), source=source).measure_each(queries, budgets)
        values = [each.sums.ravel().tolist() for each in drawn]
        entry = journal.write(step.number, Entry(step.digest, {"spent": spent, "values": values}))
    return _standing(step, entry)


def _checked(given: dict[str, Any], schema: Schema, product: Product[Any, Any], budget: Budget) -> Query:
    try:
        query = Query.from_json(given)
    except (KeyError, TypeError, ValueError):
        raise InputError("It is not a known kind of query, with the values of that kind.") from None
    rule = with_periods(product.joint_queries).get(type(query))
    if rule is None or schema.kind not in rule.takes:
        raise InputError(f"{product.name} does not ask {type(query).__name__} of {schema.kind} data.")
    rule.check(query, schema)
    need(math.prod(query.shape(schema)) <= MAX_CELLS, f"It may have at most {MAX_CELLS:,} cells.")
    if query.to_json() != given:
        raise InputError("It has a name or a type of value that its kind does not.")
    if Noise.bought(budget, query.sensitivity(schema)).scale > _MAX_SCALE:
        raise InputError("Its budget is so small that the noise would overflow.")
    return query


def _spent_after(step: Step, paid: Budget, journal: Journal) -> int:
    """Each entry holds the running total. Only one can stand at a step, so rival calls cannot both build on it."""
    spent = sum(step.units)
    if step.number:
        before = journal.read(step.number - 1)
        if before is None:
            raise RefusedError(f"Step {step.number} is out of turn: step {step.number - 1} has not been answered.")
        spent += before.answer["spent"]
    if spent > paid.units:
        raise RefusedError("This step needs more budget than was paid for.")
    return spent


def _standing(step: Step, entry: Entry) -> StepAnswer:
    if entry.request != step.digest:
        raise ChangedQueryError(step.number)
    return StepAnswer(number=step.number, values=entry.answer["values"])
