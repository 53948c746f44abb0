"""Both mobility methods on the real check-ins, at δ=0, for 3,000 people and 30 days: python -m benchmarks.mobility"""

import argparse
import os
from pathlib import Path

import numpy as np

from mechanisms.schema.model import Schema
from tests.support import mobility_measures as measures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs = parser.parse_args().runs
    folder = Path(os.environ["STOA_DATA_DIR"]) / "mobility"
    print("| Data | ε | Method | Hourly distance | Time-of-day error | Median daily range (real) |")
    print("|---|---|---|---|---|---|")
    for name in ("new-york", "bay-area"):
        file, schema = folder / f"{name}.csv.gz", Schema.parse((folder / f"{name}.schema.json").read_bytes())
        real = measures.read_real(file, schema)
        for epsilon in ("0.23", "1"):
            for method in ("routines", "dp-where"):
                copies = (measures.sold_copy(file, schema, epsilon, method) for _ in range(runs))
                results = [measures.figures(real, copy, schema) for copy in copies]
                distance, hours, reach = np.mean(results, axis=0)
                reaches = f"{reach:.2f} ({measures.median_daily_range(real):.2f})"
                print(f"| {name} | {epsilon} | {method} | {distance:.2f} | {hours:.3f} | {reaches} |", flush=True)


if __name__ == "__main__":
    main()
