"""Synthetic tables of people with several rows, beside the real ones: python -m benchmarks.histories"""

import argparse
import time
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
import pyarrow.parquet as pq

from benchmarks.halves import HELD_OUT
from benchmarks.listed_tables import as_declared, as_proposed, data_file
from benchmarks.proposed_measures import two_way_error
from benchmarks.tables import try_stoa
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from mechanisms.releases.output import as_stored
from mechanisms.schema.model import Schema

GAP_CUTS = (1, 8, 15, 31, 61, 121, 241)  # in days


@dataclass(frozen=True)
class Case:
    order: str | None = None
    amount: str | None = None
    trait: str | None = None


CASES = {
    "tables/cdnow": Case("date", "dollar_value"),
    "histories/nafld-labs": Case("days", "value", "male"),
    "histories/survey-persons": Case(None, "Pweight", "SUBREGCluster"),
    "histories/nafld-events": Case("days"),
    "histories/journey-transactions": Case("transaction_timestamp", "sales_value", "store_id"),
}


def prepared(name, folder):
    """cdnow has its declared domains. The labs are joined to their people."""
    if name != "histories/nafld-labs":
        return (as_declared if name == "tables/cdnow" else as_proposed)(name, folder)
    labs, people = (pd.read_csv(data_file(each), dtype="string") for each in (name, "histories/nafld-people"))
    labs.merge(people, on="id").to_csv(file := Path(folder, "joined.csv"), index=False)
    return as_proposed(name, folder, file)


def copy_of(table):
    with TemporaryDirectory() as out:
        table.release(SYNTHETIC_TABLE, {}, Path(out))
        return released_rows(table, Path(out))


def released_rows(table, release):
    """As ingest would store them."""
    rows = pq.read_table(release / "data.parquet")
    stored = {f.name: as_stored(f, rows[f.name].combine_chunks()).to_pandas() for f in table.schema.columns}
    return pd.DataFrame(stored | {name: rows[name].to_pandas() for name in filter(None, [table.schema.person])})


def distance(real, copy):
    real, copy = (pd.Series(side).value_counts(normalize=True) for side in (real, copy))
    return real.sub(copy, fill_value=0).abs().sum() / 2


def own_figures(rows, schema, case):
    """Those that are compared as they are, and the values whose distributions are."""
    keys = [schema.person, *filter(None, [case.order])]
    rows = rows.sample(frac=1, random_state=0).sort_values(keys, kind="stable")
    people, figures, values = rows.groupby(schema.person, observed=True), {"rows": len(rows)}, {}
    if case.order:
        days = rows[case.order].astype(float) / (86_400 if schema[case.order].type == "datetime" else 1)
        by_person = days.groupby(rows[schema.person], observed=True)
        unit = "M" if schema[case.order].is_time else "Y"
        for name, each in (("first", by_person.min()), ("times", days)):
            values[name] = each.dropna().to_numpy().astype(int).astype("datetime64[D]").astype(f"datetime64[{unit}]")
        values["gaps"] = np.searchsorted(GAP_CUTS, by_person.diff().dropna(), side="right")
    if case.amount:
        totals = people[case.amount].sum().sort_values(ascending=False)
        figures["money"], figures["top tenth"] = totals.sum(), totals[: len(totals) // 10].sum() / totals.sum()
        figures["correlation"] = rows[case.amount].corr(people[case.amount].shift(), method="spearman")
    if case.trait:
        figures["trait varies"] = (people[case.trait].nunique() > 1).mean()
    return figures, values


def in_tenths(real, copy, schema):
    binned = {}
    for field in schema.columns:
        sides = [side[field.name] for side in (real, copy)]
        if field.is_category:
            names = sides[0].value_counts().index[:30].intersection(field.categories)
            binned[field.name] = [names.get_indexer(side.astype(object)) + 2 - side.isna() for side in sides]
        else:
            cuts = np.unique(np.nanquantile(sides[0], np.arange(1, 10) / 10))
            binned[field.name] = [np.where(side.isna(), 10, np.searchsorted(cuts, side)) for side in sides]
    return (pd.DataFrame({name: np.asarray(pair[side]) for name, pair in binned.items()}) for side in (0, 1))


def compared(table, case, runs):
    real, real_values = own_figures(table.frame, table.schema, case)
    figures = []
    for _ in range(runs):
        began = time.process_time()
        copy = copy_of(table)
        seconds, (own, values) = time.process_time() - began, own_figures(copy, table.schema, case)
        own |= {name: own[name] / real[name] for name in ("rows", "money") if name in own}
        own |= {f"error in {name}": distance(real_values[name], each) for name, each in values.items()}
        figures.append(own | {"2-way": two_way_error(*in_tenths(table.frame, copy, table.schema)), "seconds": seconds})
    shown = {name: value for name, value in real.items() if name not in ("rows", "money")}
    return "; ".join(
        f"{name} {value:.3f}" + (f" (real {shown[name]:.3f})" if name in shown else "")
        for name, value in pd.DataFrame(figures).mean().items()
    )


def at_scale(folder, copies=144):
    """Ten million of cdnow's rows through `stoa try`: as histories, and with each row taken for a person."""
    rows = pd.read_csv(data_file("tables/cdnow"))
    schema = Schema.parse(data_file("tables/cdnow").with_name("cdnow.schema.json").read_bytes())
    flat = Schema.parse({"fields": schema.columns, "privacy": {"eachRowIsAPerson": True}})
    for name, each in (("flat", flat), ("histories", schema.with_privacy(max_rows_per_person=None))):
        with (folder / "train.csv").open("w") as file:
            for part in range(copies):
                again = rows.assign(customer_id=rows.customer_id + part * len(rows))
                again[[field.name for field in each.fields]].to_csv(file, index=False, header=not part)
        print(f"{len(rows) * copies:,} rows, {name}: {try_stoa(folder, each, 1)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="Only these tables, such as cdnow, or scale.")
    parser.add_argument("--runs", type=int, default=5)
    given = parser.parse_args()
    for name, case in CASES.items():
        if not given.names or Path(name).name in given.names:
            with TemporaryDirectory() as folder:
                half = "held out" if name in HELD_OUT else "tuning"
                print(f"{name} ({half}): {compared(prepared(name, folder), case, given.runs)}", flush=True)
    if not given.names or "scale" in given.names:
        with TemporaryDirectory() as folder:
            at_scale(Path(folder))


if __name__ == "__main__":
    main()
