"""A buyer's model, and its checks against the public schema."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pydantic

from mechanisms.errors import InputError
from mechanisms.products.shared.columns import allowed, is_quantity, narrowed
from mechanisms.products.shared.questions import Names, Where, blaming, clauses_of, spelt_alike
from mechanisms.releases.contract import CONDITION, Hint, Options
from mechanisms.schema.conditions import Clause, find_column, some_of
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

MAX_TERMS = 60
INTERCEPT = "intercept"


@dataclass(frozen=True)
class Formula:
    label: str
    classes: tuple[float, ...]
    """The places of the two classes, or none for a linear model."""
    features: tuple[Field, ...]
    where: tuple[Clause, ...]
    baselines: Mapping[str, str]

    def levels(self, feature: Field) -> list[int]:
        """A category column's named levels. The first is what the others are compared with."""
        chosen = self.baselines.get(feature.name)
        return sorted(map(int, allowed(feature, self.where)), key=lambda at: feature.categories[at] != chosen)

    @property
    def terms(self) -> int:
        """A feature of one category counts too, since its other values may gain a term."""
        return 1 + sum(max(len(self.levels(each)) - 1, 1) if each.is_category else 1 for each in self.features)


class RegressionOptions(Options):
    label: str = pydantic.Field(
        title="Label", description="What to explain: a number for a linear model, or two classes for a logistic one."
    )
    features: Names | None = pydantic.Field(
        None,
        min_length=1,
        title="Features",
        description="What to explain it by. By default, every number and category.",
    )
    where: Where = {}

    @classmethod
    def check_schema(cls, schema: Schema) -> None:
        if len(_usable(schema)) < 2:
            raise InputError("A regression needs two columns of numbers or categories, and this has fewer.", "product")

    @classmethod
    def hints(cls, schema: Schema) -> Mapping[str, Hint]:
        names = [field.name for field in _usable(schema)]
        return {"label": Hint(names), "features": Hint(names), "where": CONDITION}

    @classmethod
    def example(cls, schema: Schema) -> dict[str, Any]:
        """A label of two classes if there is one, and the two columns of fewest terms."""
        fields = sorted(_usable(schema), key=lambda field: len(field.constraints.enum or ()))
        labels = [field for field in fields if len(_classes(field, schema, ())) == 2] or fields
        features = [field.name for field in fields if field is not labels[0]][:2]
        return {"label": labels[0].name, "features": features}

    def check(self, schema: Schema) -> None:
        self.formula(schema)

    def topic(self, schema: Schema) -> Self:
        """Features are in the schema's order, and name a baseline only where it is not the first category."""
        formula = self.formula(schema)

        def entry(field: Field) -> str:
            is_named = field.is_category and formula.levels(field) != sorted(formula.levels(field))
            return f"{field.name}:{formula.baselines[field.name]}" if is_named else field.name

        features = [entry(field) for field in schema.columns if field.name in formula.baselines]
        return super().topic(schema).model_copy(update={"features": features, "where": spelt_alike(self.where, schema)})

    def formula(self, schema: Schema) -> Formula:
        where = clauses_of(self.where, schema)
        with blaming("label"):
            label = _column(self.label, schema)
            classes = _classes(label, schema, where)
            if len(classes) != 2 and label.is_declared and (len(classes) == 1 or not is_quantity(label)):
                raise InputError(
                    f'"{label.name}" has {len(classes)} class{"es" * (len(classes) != 1)} here, and a regression needs '
                    "a number or two classes. Choose another label, or a filter that keeps two of its classes."
                )
        with blaming("features"):
            names = dict.fromkeys(self.features or (each.name for each in _usable(schema) if each.name != self.label))
            baselines = dict(_with_baseline(name, schema, where) for name in names)
            if self.label in baselines:
                raise InputError(f'"{self.label}" is the label, so it cannot also be a feature. Leave it out.')
            features = tuple(_column(name, schema) for name in baselines)
            formula = Formula(self.label, classes if len(classes) == 2 else (), features, where, baselines)
            if formula.terms > MAX_TERMS:
                widest = max(features, key=lambda each: len(each.constraints.enum or ()))
                raise InputError(
                    f"These make {formula.terms:,} terms, one for each number and each category, and the limit is "
                    f"{MAX_TERMS}. Choose fewer features"
                    + (f', or filter "{widest.name}" to a few categories.' if widest.is_category else ".")
                )
        return formula


def _usable(schema: Schema) -> list[Field]:
    return [field for field in schema.columns if field.is_number or field.is_category]


def _with_baseline(entry: str, schema: Schema, where: tuple[Clause, ...]) -> tuple[str, str]:
    """`race:White` names a column, and the category that its others are compared with."""
    named = [field for field in schema.columns if field.is_category and entry.startswith(f"{field.name}:")]
    if not named or any(field.name == entry for field in schema.fields):
        return entry, ""
    field, chosen = named[-1], entry.removeprefix(f"{named[-1].name}:")
    known = [field.categories[at] for at in allowed(field, where)]
    if field.is_declared and chosen not in known:
        raise InputError(f'"{field.name}" has no category "{chosen[:200]}" to compare with. Choose {some_of(known)}.')
    return field.name, chosen


def _column(name: str, schema: Schema) -> Field:
    if (field := find_column(name, schema)) not in _usable(schema):
        others = some_of([each.name for each in _usable(schema)])
        raise InputError(f'"{name}" holds times, and a regression takes numbers and categories. Choose from {others}.')
    return field


def _classes(field: Field, schema: Schema, where: tuple[Clause, ...]) -> tuple[float, ...]:
    """Categories, or the values of a whole number that has no more than two."""
    if field.is_category:
        return tuple(map(float, allowed(field, where)))
    low, high = narrowed(field.name, *schema.limits(field.name), where)
    low, high = float(np.ceil(low)), float(np.floor(high))
    return tuple(sorted({low, max(low, high)})) if field.is_whole and high - low <= 1 else ()
