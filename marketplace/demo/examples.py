"""Generated example data. No row describes a real person."""

import io
from dataclasses import dataclass, replace

import numpy as np

from marketplace.core.scratch import scratch
from marketplace.demo.city import write_city
from mechanisms.releases.output import write_csv
from mechanisms.schema.model import Schema


@dataclass(frozen=True)
class Example:
    title: str
    description: str
    schema: Schema
    file_name: str
    content: bytes


def subscribers(people: int = 20_000, seed: int = 0) -> Example:
    schema = Schema.parse(
        {
            "fields": [
                {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
                {"name": "region", "constraints": {"enum": ["north", "east", "south", "west"]}},
                {"name": "plan", "constraints": {"enum": ["free", "standard", "family"]}},
                {"name": "joined", "type": "date", "constraints": {"minimum": "2020-01-01", "maximum": "2024-12-31"}},
                {"name": "monthly_spend", "type": "number", "constraints": {"minimum": 0, "maximum": 200}},
                {"name": "left", "constraints": {"enum": ["no", "yes"]}},
            ]
        }
    )
    rng = np.random.default_rng(seed)
    age = np.clip(18 + rng.gamma(3, 8, people), 18, 90).round()
    plan = np.digitize(age / 25 + rng.normal(0, 0.6, people), [1.3, 2.1])
    spend = (plan * rng.lognormal(3.2, 0.35, people)).round(2)
    columns = {
        "age": age,
        "region": rng.choice(4, people, p=[0.4, 0.25, 0.2, 0.15]),
        "plan": plan,
        "joined": rng.triangular(*schema.limits("joined"), schema.limits("joined")[1], people).round(),
        "monthly_spend": np.where(rng.random(people) < 0.04, np.nan, spend),
        "left": (rng.random(people) < np.array([0.55, 0.2, 0.06])[plan]).astype(int),
    }
    file = io.BytesIO()
    write_csv(schema, columns, file)
    description = "Subscribers of an imaginary service. A program generated these rows; none describes a real person."
    return Example("Example subscribers (generated data)", description, schema, "subscribers.csv", file.getvalue())


def subscribers_elsewhere() -> Example:
    """Other people under the same schema, so that the two tables can be joined."""
    return replace(subscribers(seed=1), title="Example subscribers of a second service (generated data)")


def city(people: int = 3_000, days: int = 7) -> Example:
    with scratch() as folder:
        schema = write_city(path := folder / "city.parquet", people, days, 0)
        description = "Phones in an imaginary city. A program generated these records; none describes a real person."
        return Example("Example city (generated data)", description, schema, path.name, path.read_bytes())
