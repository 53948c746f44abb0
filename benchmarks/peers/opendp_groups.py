"""OpenDP's own grouped query, in its own environment. Reads a question as JSON, and writes each run's answers."""

import json
import sys
import time
from pathlib import Path

import opendp.prelude as dp
import polars as pl

dp.enable_features("contrib")
asked = json.loads(sys.argv[1])
by, person, cap, column = asked["by"], asked["person"], asked["cap"], asked["column"]
rows = pl.scan_parquet(asked["file"])
keys = pl.LazyFrame({by: asked["groups"]})  # public, as Stoa's are
runs, start = [], time.perf_counter()
for _ in range(asked["runs"]):
    context = dp.Context.compositor(
        data=rows,
        privacy_unit=dp.unit_of(contributions=1, identifier=person) if person else dp.unit_of(contributions=1),
        privacy_loss=dp.loss_of(**asked["loss"]),
        split_evenly_over=1,
        margins=[dp.polars.Margin(max_length=asked["rows"])],
    )
    query = context.query()
    if person:
        query = query.truncate_per_group(cap)
    measure = pl.col(column).fill_null(0).fill_nan(0).dp.sum(tuple(asked["bounds"])) if column else dp.len(signed=False)
    answer = query.group_by(by).agg(measure.alias("answer")).with_keys(keys).release().collect()
    runs.append(answer.rows())
Path(sys.argv[2]).write_text(json.dumps({"runs": runs, "seconds": (time.perf_counter() - start) / asked["runs"]}))
