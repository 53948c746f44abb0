"""How much of a real table's power to predict each column from the rest a copy keeps: python -m benchmarks.each_column

A fifth of the rows is kept to test on, and the rest is listed as proposed. A category column's question is "is it the
commonest value?", and a number's "is it above the middle?". The share kept is the AUC above one half of a model trained
on the copy, over that of one trained on the real rows. Columns that the real rows hardly predict are left out.
"""

import argparse
import gzip
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.halves import HELD_OUT, TUNING
from benchmarks.listed_tables import as_proposed, data_file
from benchmarks.proposed_measures import as_text, in_bins, two_way_error
from mechanisms.products.synthetic_table.product import SYNTHETIC_TABLE
from tests.support.table_measures import read_synthetic, split

# Those of one row a person, with 30,000 people or more.
TABLES = ("tables/adult", "as-found/mpls-stops", "tables/bank", "as-found/gss-wages", "as-found/cps-tax")
LEAST_AUC, FEWEST_TESTED, MOST_TRAINED = 0.55, 50, 50_000


def split_file(name, folder):
    head, *lines = gzip.decompress(data_file(name).read_bytes()).splitlines()
    files = Path(folder, "train.csv"), Path(folder, "test.csv")
    for file, part in zip(files, split(pd.Series(lines)), strict=True):
        file.write_bytes(b"\n".join([head, *part, b""]))
    return files


def question(cells, field):
    """The cells in which the answer is yes."""
    shares = cells.value_counts(normalize=True)
    if field.is_category:
        return shares.index[:1]
    below = shares.sort_index().cumsum()
    return below.index[below.index > (below - 0.5).abs().idxmin()]


def auc(train, test, name, yes):
    train = train[:MOST_TRAINED]
    if train[name].isin(yes).value_counts().reindex([False, True], fill_value=0).min() < 2:
        return 0.5
    model = HistGradientBoostingClassifier(random_state=0).fit(train.drop(columns=name), train[name].isin(yes))
    return roc_auc_score(test[name].isin(yes), model.predict_proba(test.drop(columns=name))[:, 1])


def report(name, half, runs):
    """Prints a row, and gives the mean share kept."""
    with TemporaryDirectory() as folder:
        files = split_file(name, folder)
        table = as_proposed(name, folder, files[0])
        fields, (raw, kept_back) = table.schema.columns, (as_text(file, table.schema) for file in files)
        real, test = in_bins(raw, kept_back, fields)
        asked = {field.name: question(real[field.name], field) for field in fields}
        asked = {
            c: yes for c, yes in asked.items() if FEWEST_TESTED <= test[c].isin(yes).sum() <= len(test) - FEWEST_TESTED
        }
        best = {column: score for column, yes in asked.items() if (score := auc(real, test, column, yes)) >= LEAST_AUC}
        shares, errors = [], []
        for _ in range(runs):
            with TemporaryDirectory() as out:
                table.release(SYNTHETIC_TABLE, {}, Path(out))
                copy = in_bins(raw, read_synthetic(Path(out, "data.csv")).astype("string"), fields)[1]
            shares.append({c: (auc(copy, test, c, asked[c]) - 0.5) / (score - 0.5) for c, score in best.items()})
            errors.append(two_way_error(real, copy))
    kept = pd.DataFrame(shares).mean()
    worst = ", ".join(f"{column} {share:.0%}" for column, share in kept.nsmallest(3).items())
    print(f"| {half} | {name} | {len(kept)} | {kept.mean():.1%} | {worst} | {np.mean(errors):.3f} |", flush=True)
    return kept.mean()


def main():
    halves = {"tuning": TUNING, "held out": HELD_OUT}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--halves", nargs="+", choices=halves, default=list(halves))
    given = parser.parse_args()
    print("| Half | Table | Columns | AUC kept | Worst columns | 2-way |\n" + "|---" * 6 + "|")
    for half in given.halves:
        kept = [report(name, half, given.runs) for name in TABLES if name in halves[half]]
        print(f"| {half} | mean | | {np.mean(kept):.1%} | | |")


if __name__ == "__main__":
    main()
