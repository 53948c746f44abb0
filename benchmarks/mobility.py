"""Both mobility methods on real records, for 3,000 people and 30 days: python -m benchmarks.mobility"""

import argparse
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mechanisms.schema.model import Schema
from tests.support import mobility_measures as measures
from tests.support.zone_measures import guadalajara

MAPS = {"hourly distance": ".2f", "time-of-day error": ".3f"}
TRIPS = {
    "days seen": ".1f",
    "records": ".1f",
    "places": ".1f",
    "trips a record": ".2f",
    "trip km": ".2f",
    "trip minutes": ".0f",
    "daily range": ".2f",
    "flow error": ".3f",
    "tide kept": ".2f",
}


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_head(*names):
    print()
    print_row(*(name[0].upper() + name[1:] if name.isascii() else name for name in names))
    print("|---" * len(names) + "|")


def mean_figures(columns, runs, file, schema, *order, **given):
    real = measures.read_real(file, schema)
    copies = (measures.sold_copy(file, schema, *order, **given) for _ in range(runs))
    return formatted(columns, pd.DataFrame(measures.figures(real, copy, schema) for copy in copies).mean())


def formatted(columns, figures):
    return [format(figures[name], form) if name in figures else "" for name, form in columns.items()]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs, data = parser.parse_args().runs, Path(os.environ["STOA_DATA_DIR"])
    cities = {
        name: (data / f"mobility/{name}.csv.gz", Schema.parse((data / f"mobility/{name}.schema.json").read_bytes()))
        for name in ("new-york", "bay-area")
    }
    print_head("data", "ε", "method", *MAPS)
    for name, city in cities.items():
        for epsilon in ("0.23", "1"):
            for method in ("routines", "dp-where"):
                print_row(name, epsilon, method, *mean_figures(MAPS, runs, *city, epsilon, method))
    places = data / "mobility/new-york.places.csv.gz"
    print_row(
        "new-york, with its places", 1, "routines", *mean_figures(MAPS, runs, *cities["new-york"], 1, places=places)
    )

    print_head("data", "records of", *TRIPS)
    with TemporaryDirectory() as folder:
        riders = {
            f"guadalajara, as {form}": guadalajara(data, Path(folder), form == "records")
            for form in ("trips", "records")
        }
        for name, (file, schema) in (riders | cities).items():
            print_row(name, "real people", *formatted(TRIPS, measures.habits(measures.read_real(file, schema), schema)))
            print_row("", "made-up people", *mean_figures(TRIPS, runs, file, schema, 1, delta=1e-9))


if __name__ == "__main__":
    main()
