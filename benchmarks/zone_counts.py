"""Zone counts on real data beside the exact ones: python -m benchmarks.zone_counts [--runs 5] [--epsilon 1]"""

import argparse
import os
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from mechanisms.geo.frame import Box
from mechanisms.privacy.budget import Terms
from mechanisms.products.registry import find_product
from mechanisms.schema.model import Schema
from mechanisms.trials.local_sale import run_trial
from tests.support import zone_measures as measures

COLUMNS = {
    "Flow error": "{flow error:.3f}",
    "Trips shown": "{trips shown:.0%}",
    "Left out (stated)": "{left out:.0%} ({said left out:.0%})",
    "People error": "{people error:.3f}",
    "Zones held": "{zones held:.0%}",
    "Presence held": "{presence held:.0%}",
    "Trips held": "{trips held:.0%}",
}


def orders(data, folder):
    for form in ("trips", "records"):
        file, schema = measures.guadalajara(data, folder, as_records=form == "records")
        yield f"Guadalajara's {form}, 49 squares", file, schema, measures.squares(Box.of(schema), 0.02)
    yield "Guadalajara's records, H3 resolution 8", file, schema, 8
    for name, title, zones in (
        ("new-york", "New York, 59 districts", measures.new_york_districts(data)),
        ("bay-area", "Bay Area, H3 resolution 6", 6),
    ):
        schema = Schema.parse((data / "mobility" / f"{name}.schema.json").read_bytes())
        yield title, data / "mobility" / f"{name}.csv.gz", schema, zones


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--epsilon", type=Decimal, default=Decimal(1))
    given, product = parser.parse_args(), find_product("zone-counts")
    print(f"| Data and zones | δ | {' | '.join(COLUMNS)} |\n|{'---|' * (len(COLUMNS) + 2)}")
    with TemporaryDirectory() as name:
        folder = Path(name)
        for title, file, schema, zones in orders(Path(os.environ["STOA_DATA_DIR"]), folder):
            counts = measures.Truth.of(file, schema).counts(zones, product.options().hours)
            for delta in ("1e-9", "0"):
                runs = []
                for _ in range(given.runs):
                    run_trial(product, file, schema, given.epsilon, Terms(float(delta)), {"zones": zones}, folder)
                    runs.append(measures.figures(counts, folder))
                cells = " | ".join(COLUMNS.values()).format_map(pd.DataFrame(runs).mean())
                print(f"| {title} | {delta} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
