"""A toy product: the rows in each category of one column. A test copies this folder beside the real products."""

import csv

import pydantic

from mechanisms.errors import InputError
from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.releases.contract import ExpectedError, Hint, Options, Product
from mechanisms.releases.query_rules import MARGINALS
from mechanisms.schema.fields import Field


def categorical(schema):
    return [field.name for field in schema.columns if field.is_category]


class TallyOptions(Options):
    by: str = pydantic.Field(title="Count by")

    @classmethod
    def check_schema(cls, schema):
        if not categorical(schema):
            raise InputError("This data set has no category to count.", "product")

    @classmethod
    def hints(cls, schema):
        return {"by": Hint(categorical(schema))}

    @classmethod
    def example(cls, schema):
        return {"by": categorical(schema)[0]}

    def check(self, schema):
        if self.by not in categorical(schema):
            raise InputError(f"by: Choose from {', '.join(categorical(schema))}.", "options")


def fit(curator, schema, budget, options, rng):
    counts = curator.measure(Marginal((Axis(options.by),), bound=Bound(1)), budget).values
    return [(name, round(count)) for name, count in zip(schema[options.by].categories, counts, strict=False)]


def write(rows, options, rng, out):
    with (out / "tally.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("category", "rows"), *rows])


def expected_error(schema, budget, people, options):
    error = Bound(1).noise(schema, budget).mean_error
    return ExpectedError("count error", error, f"Noise may move a tally by about {error:.0f}.", error > people / 20)


TALLY = Product(
    name="tally",
    title="Tally",
    summary="How many rows each category has.",
    takes=("table",),
    options=TallyOptions,
    fit=fit,
    joint_fit=fit,
    joint_queries=MARGINALS,
    write=write,
    expected_error=expected_error,
    tables=lambda schema, options: {"tally.csv": [Field(name="category"), Field(name="rows", type="integer")]},
)
