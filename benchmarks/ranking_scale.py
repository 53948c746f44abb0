"""A ranking over columns of 1,900 categories, through `stoa try`: python -m benchmarks.ranking_scale [--beside FOLDER]

The columns come close to the limit on a ranking's cells. FOLDER holds another checkout of Stoa, which is timed too.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.processes import STOA, measured

ROWS, COLUMNS = 50_000, 34
KINDS, CLASSES = [f"kind {number}" for number in range(1_900)], ["no", "yes"]


def write_table(folder):
    """Each column tells a little more about the label than the one before."""
    rng = np.random.default_rng(0)
    label = rng.integers(len(CLASSES), size=ROWS)
    frame = pd.DataFrame({"label": pd.Categorical.from_codes(label, CLASSES)})
    for number in range(COLUMNS):
        half = np.where(rng.random(ROWS) < number / COLUMNS, label, rng.integers(2, size=ROWS))
        frame[f"column {number}"] = pd.Categorical.from_codes(
            2 * rng.integers(len(KINDS) // 2, size=ROWS) + half, KINDS
        )
    frame.assign(id=np.arange(ROWS)).to_parquet(folder / "table.parquet")
    fields = [{"name": name, "constraints": {"enum": list(frame[name].cat.categories)}} for name in frame]
    schema = {"fields": [{"name": "id"}, *fields], "privacy": {"person": "id", "maxRowsPerPerson": 1}}
    (folder / "schema.json").write_text(json.dumps(schema))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--beside", type=Path)
    checkouts = filter(None, [Path(__file__).parents[1], parser.parse_args().beside])
    print("| Code | Seconds | CPU seconds | Peak MB | Of the top five, found |\n|---|---|---|---|---|")
    with TemporaryDirectory() as scratch:
        write_table(folder := Path(scratch))
        for number, checkout in enumerate(checkouts):
            stoa = ["env", f"PYTHONPATH={checkout.resolve()}", STOA]
            order = ["attribute-ranking", folder / "table.parquet", "--schema", folder / "schema.json", "--epsilon", 1]
            cost = measured([*stoa, "try", *order, "--set", "label=label", "--out", out := folder / str(number)])
            top = list(json.loads((out / "ranking.json").read_bytes())["be_top_k"])[:5]
            found = sum(int(name.split()[1]) >= COLUMNS - 5 for name in top)
            print(f"| {checkout} | {cost.seconds:.1f} | {cost.cpu_seconds:.1f} | {cost.megabytes:.0f} | {found} |")


if __name__ == "__main__":
    main()
