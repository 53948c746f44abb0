"""`statistics` beside OpenDP's own grouped queries: python -m benchmarks.statistics_beside_opendp"""

import argparse
import json
import sys
import time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.listed_tables import Listed, as_declared, as_proposed
from benchmarks.processes import STOA, measured, peer_python
from mechanisms.ingest.partitioning import ingest
from mechanisms.privacy.budget import Terms
from mechanisms.products.statistics.files import FILE
from mechanisms.products.statistics.product import STATISTICS
from mechanisms.schema.model import Schema

PEER = "opendp[polars]==0.16.0"
SCRIPT = Path(__file__).with_name("peers") / "opendp_groups.py"
QUESTIONS = [
    (as_declared, "tables/adult", "native-country", None),
    (as_declared, "tables/cdnow", "date:month", "dollar_value"),
    (as_proposed, "histories/nafld-labs", "test", "value"),
    (as_proposed, "histories/journey-transactions", "transaction_timestamp:month", "sales_value"),
]
CAPS = [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1_024, 2_048, 4_096]
LARGE = {
    "fields": [
        {"name": "person"},
        {"name": "shop", "constraints": {"enum": [f"shop {number}" for number in range(50)]}},
        {"name": "spend", "type": "number", "constraints": {"minimum": 0, "maximum": 1_000}},
    ],
    "privacy": {"person": "person"},
}
TIMED = {
    "sum": (STATISTICS, {"by": ["shop"], "measures": ["sum:spend"]}, FILE),
    "median": (STATISTICS, {"by": ["shop"], "measures": ["median:spend"]}, FILE),
}


def by_opendp(folder, file, rows, by, groups, loss, person=None, column=None, bounds=None, cap=None, runs=1):
    asked = {"file": str(file), "rows": rows, "by": by, "groups": groups, "loss": loss, "runs": runs}
    asked |= {"person": person, "column": column, "bounds": bounds, "cap": cap}
    cost = measured([peer_python(PEER), SCRIPT, json.dumps(asked), out := Path(folder, "opendp.json")])
    return json.loads(out.read_text()), cost


def loss_of(delta):
    """What ε = 1 is on a ledger with this δ. Both then draw the same kind of noise."""
    return {"rho": float(Terms(delta).cost(Decimal(1)).amount)} if delta else {"epsilon": 1.0}


def likely_caps(frame, person, column, bound, exact, loss):
    """The three caps that arithmetic on the raw data expects to be best, since trying all would take an hour."""
    rows = frame.groupby(person, observed=True)[column].transform("size")
    noise = bound * (1 / (2 * loss["rho"]) ** 0.5 if "rho" in loss else 2**0.5)

    def error(cap):
        kept = (frame[column] * np.minimum(1, cap / rows)).groupby(frame.group, observed=True).sum()
        return (np.hypot(exact - kept, cap * noise) / exact.abs()).median()

    return sorted(CAPS, key=error)[:3]


def accuracy(table, by, column, delta, runs, folder):
    """Counts are judged by their mean error in people, and sums by their median error as a share."""
    name, _, unit = by.partition(":")
    field, person, frame, loss = table.schema[name], table.schema.person, table.frame, loss_of(delta)
    if unit:
        groups = pd.to_datetime(frame[name], unit="D" if field.type == "date" else "s").dt.strftime("%Y-%m")
    else:
        groups = frame[name].astype(str).where(frame[name].isin(field.constraints.enum))
    frame = frame.assign(group=groups).dropna(subset="group")[list(filter(None, ["group", person, column]))]
    frame.astype({person: str} if person else {}).to_parquet(file := Path(folder, "rows.parquet"))
    exact = frame.groupby("group")[column].sum() if column else frame.groupby("group").size()

    def error(found):
        gaps = (pd.DataFrame([dict(run) for run in found]).reindex(columns=exact.index).fillna(0) - exact).abs()
        return float((gaps / exact.abs()).median(axis=1).mean() if column else gaps.mean().mean())

    options = {"by": [by], "measures": [f"sum:{column}" if column else "rows"]}
    lines = [table.buy(STATISTICS, options, FILE, delta=delta) for _ in range(runs)]
    ours = error([[(line[0], float(line[2])) for line in run] for run in lines])
    margin = np.median([(float(h) - float(lo)) / 2 / exact[g] for run in lines for g, _, _, lo, h in run if g in exact])
    bounds = table.schema.limits(column) if column else None
    theirs = {}
    for cap in likely_caps(frame, person, column, max(map(abs, bounds)), exact, loss) if column else [None]:
        asked = (folder, file, len(frame), "group", list(exact.index), loss, person, column, bounds, cap)
        theirs[cap] = error(by_opendp(*asked, runs=5 if column else runs)[0]["runs"])
    cap = min(theirs, key=theirs.get)
    print(
        f"{table.name}, {options['measures'][0]} by {by}, δ = {delta:g}: error {ours:.3g}, margin {margin:.1%}. "
        f"OpenDP {theirs[cap]:.3g} at a cap of {cap}. Ratio {ours / theirs[cap]:.2f}",
        flush=True,
    )


def speed(rows, folder):
    """Each reads Parquet files that are already stored, in a process of its own."""
    rng, shops = np.random.default_rng(0), LARGE["fields"][1]["constraints"]["enum"]
    weights = rng.lognormal(0, 1, rows // 5)
    frame = pd.DataFrame({"person": rng.choice(len(weights), rows, p=weights / weights.sum())})
    frame["shop"] = pd.Categorical.from_codes(rng.integers(len(shops), size=rows), shops)
    frame["spend"] = np.minimum(rng.lognormal(3, 1, rows), 1_000).round(2)
    frame.astype({"shop": str}).to_parquet(file := Path(folder, "large.parquet"))
    (stored := Path(folder, "large")).mkdir()
    ingest(file, Schema.parse(LARGE), stored)
    for name in TIMED:
        cost = measured([sys.executable, "-m", __spec__.name, "--sell", stored, name])
        print(f"Stoa, {name}: {Path(stored, 'seconds').read_text()} s for the query; {cost}", flush=True)
    found, cost = by_opendp(folder, file, rows, "shop", shops, loss_of(1e-9), "person", "spend", [0.0, 1e3], 32)
    print(f"OpenDP: {found['seconds']:.2f} s for the query; {cost}")
    Path(folder, "large.json").write_text(json.dumps(LARGE))
    options = ["--set", "by=shop", "--set", "measures=sum:spend", "--out", Path(folder, "out")]
    cost = measured([STOA, "try", "statistics", file, "--schema", Path(folder, "large.json"), "--epsilon", 1, *options])
    print(f"stoa try, with ingest and listing: {cost}")


def sell(stored, name):
    stored = Path(stored)
    table, start = Listed("large", Schema.parse(LARGE), 0, sorted(stored.glob("*.parquet"))), time.perf_counter()
    table.buy(*TIMED[name])
    Path(stored, "seconds").write_text(f"{time.perf_counter() - start:.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50, help="OpenDP has five for each cap. 0 skips the errors.")
    parser.add_argument("--rows", type=int, default=10_000_000, help="0 skips the times.")
    parser.add_argument("--sell", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.sell:
        return sell(*given.sell)
    with TemporaryDirectory() as folder:
        for listed, name, by, column in QUESTIONS * bool(given.runs):
            table = listed(name, folder)
            for delta in (1e-9, 0):
                accuracy(table, by, column, delta, given.runs, folder)
        if given.rows:
            speed(given.rows, folder)


if __name__ == "__main__":
    main()
