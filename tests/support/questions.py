"""Generated tables whose exact answers are known, and buying an answer from one."""

import io
import json
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.releases.running import Guarantee, make_release
from mechanisms.schema.model import Schema, is_text
from tests.support.noise_sources import SeededNoise

TOWNS = ["Ely", "Rye", "Wye"]
FIELDS = [
    {"name": "town", "constraints": {"enum": TOWNS}},
    {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
    {"name": "day", "type": "date", "constraints": {"minimum": "2024-01-01", "maximum": "2024-12-31"}},
    {"name": "spend", "type": "number", "constraints": {"minimum": 0, "maximum": 2_000}},
    {"name": "member", "type": "boolean"},
]


def schema_of(fields=FIELDS, person=None, is_declared=True):
    privacy = {"declared": [field["name"] for field in fields] * is_declared} | ({"person": person} if person else {})
    return Schema.parse({"fields": [*fields, *[{"name": person}] * bool(person)], "privacy": privacy})


def purchases(people=8_000, mean_rows=1, seed=0):
    """Skewed spending. With several rows a person, those who buy often also spend more."""
    rng = np.random.default_rng(seed)
    rows = np.ones(people, int) if mean_rows == 1 else np.ceil(rng.lognormal(np.log(mean_rows) - 0.7, 1.1, people))
    who = np.repeat(np.arange(people), rows.astype(int))
    town, age = rng.choice(3, people, p=[0.6, 0.3, 0.1])[who], rng.integers(18, 91, people)[who]
    level = 2.5 + 0.3 * town + 0.15 * np.log(rows[who]) + rng.normal(0, 0.4, people)[who]
    return pd.DataFrame(
        {
            "who": who.astype(str),
            "town": np.array(TOWNS)[town],
            "age": age.astype(float),
            "day": rng.integers(19_723, 20_089, len(who)).astype(float),
            "spend": np.minimum(rng.lognormal(level, 0.6), 2_000).round(2),
            "member": np.where(rng.random(people)[who] < 1 / (1 + np.exp(2 - age / 30 - 0.5 * town)), "true", "false"),
        }
    )


def mapper_of(frame, schema):
    """The frame holds times as places on the number line, as a partition does."""
    types = {field.name: pa.string() if is_text(field, schema) else pa.float64() for field in schema.fields}
    stored = io.BytesIO()
    pq.write_table(
        pa.table({name: pa.array(frame[name], kind, from_pandas=True) for name, kind in types.items()}), stored
    )
    return ThreadMapper(schema, [lambda: io.BytesIO(stored.getvalue())])


def bought(product, mapper, options, seed=0, epsilon=1, delta=1e-9):
    """Each file of the release, by its name without the ending."""
    guarantee = Guarantee(Decimal(epsilon), delta, Terms(delta).cost(Decimal(epsilon)))
    chosen = product.parse_options(options, mapper.schema)
    with TemporaryDirectory() as out:
        make_release(product, chosen, mapper, guarantee, MemoryJournal(), seed, Path(out), {}, SeededNoise(seed))
        tables = {path.stem: pd.read_csv(path, keep_default_na=False) for path in Path(out).glob("*.csv")}
        return tables | {"release": json.loads(Path(out, "release.json").read_text())}
