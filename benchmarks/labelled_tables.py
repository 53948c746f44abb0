"""The real tables that have a label, with four fifths of their people listed and the rest kept to test on."""

from dataclasses import dataclass

import pandas as pd

from benchmarks.halves import HELD_OUT, TUNING
from benchmarks.listed_tables import Listed, data_file, declared_schema, listed, proposed_schema
from mechanisms.ingest.partitioning import ingest
from tests.support.table_measures import split

LABELS = {
    "tables/adult": "income",
    "tables/acs": "OWN_RENT",
    "tables/mushroom": "class",
    "as-found/loans": "term",
    "as-found/mpls-stops": "problem",
    "histories/nafld-people": "status",
    "histories/nafld-labs": "test",
    "histories/survey-persons": "PComm",
    "tables/bank": "y",
    "tables/magic": "class",
    "tables/nursery": "class",
    "as-found/gss-wages": "gender",
    "as-found/cps-tax": "MARS",
    "histories/survey-households": "HHDwelling",
}
DECLARED = ("tables/adult", "tables/acs", "tables/mushroom", "tables/bank", "tables/nursery")  # magic's has no label


@dataclass
class Labelled:
    label: str
    train: Listed
    test: list
    """Partitions."""


def labelled(name, folder):
    schema = declared_schema(name) if name in DECLARED else proposed_schema(name, data_file(name))
    separator = ";" if name == "tables/bank" else ","
    frame = pd.read_csv(data_file(name), sep=separator, dtype=str, keep_default_na=False)
    if schema.person and frame[schema.person].is_unique:
        schema = schema.with_privacy(person=None, each_row_is_a_person=True).with_fields(list(schema.columns))
    people = frame[schema.person] if schema.person else frame.index.to_series()
    in_train = people.isin(split(people.drop_duplicates())[0])
    train, test, tested = folder / "train.csv", folder / "test.csv", folder / "tested" / name
    frame[in_train].to_csv(train, index=False, sep=separator)
    frame[~in_train].to_csv(test, index=False, sep=separator)
    tested.mkdir(parents=True)
    return Labelled(LABELS[name], listed(name, train, schema, folder), ingest(test, schema, tested).partitions)


def halves(names):
    both = {"tuning": TUNING, "held out": HELD_OUT}
    return {half: chosen for half, tables in both.items() if (chosen := [name for name in names if name in tables])}


def title(name):
    return f"{name.split('/')[1]}: `{LABELS[name]}`"


def print_row(*cells):
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
