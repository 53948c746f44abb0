"""How close a copy is to the whole file as found. The bins come from the real values, and owe nothing to a schema."""

import csv

import numpy as np
import pandas as pd

from tests.support.table_measures import k_way_error

_FEW_VALUES = 30


def as_text(file, schema):
    if file.suffix == ".parquet":
        return pd.read_parquet(file).astype("string")
    separator = ";" if ";" in pd.read_csv(file, nrows=0, quoting=csv.QUOTE_NONE).columns[0] else ","
    return pd.read_csv(file, sep=separator, dtype="string", keep_default_na=False, na_values=schema.missing_values)


def in_bins(real, copy, fields):
    """Both tables in the same cells. A column that the copy lacks is all missing there."""
    binned = {field.name: _cells(real[field.name], _column(copy, field.name), field) for field in fields}
    return tuple(pd.DataFrame({name: pair[side] for name, pair in binned.items()}) for side in (0, 1))


def two_way_error(real, copy):
    return k_way_error(real, copy, 2 if len(real.columns) > 1 else 1)


def label_auc(real, copy, label):
    """For "the label is not its first value", trained on the copy and tested on the real rows."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    first = real[label].min()
    model = HistGradientBoostingClassifier().fit(copy.drop(columns=label), copy[label] != first)
    return float(roc_auc_score(real[label] != first, model.predict_proba(real.drop(columns=label))[:, 1]))


def _column(copy, name):
    return copy[name] if name in copy else pd.Series([None] * len(copy), dtype="string")


def _cells(real, copy, field):
    if field.is_category:
        real, copy = (side.str.strip().str.replace(r"\.0$", "", regex=True) for side in (real, copy))
        names = {name: cell for cell, name in enumerate(sorted(real.value_counts().index[:_FEW_VALUES]))}
        return [
            side.map(names).astype(float).fillna(len(names)).where(side.notna(), len(names) + 1).to_numpy(np.int64)
            for side in (real, copy)
        ]
    real, copy = (_numbers(side, field) for side in (real, copy))
    values = np.unique(real[~np.isnan(real)])
    few = len(values) <= _FEW_VALUES
    cuts = (values[1:] + values[:-1]) / 2 if few else np.unique(np.nanquantile(real, np.arange(1, 10) / 10))
    return [np.where(np.isnan(side), len(cuts) + 1, np.searchsorted(cuts, side)) for side in (real, copy)]


def _numbers(texts, field):
    if field.type in ("date", "datetime"):
        moments = pd.to_datetime(texts, format=field.time_format or "ISO8601", errors="coerce", utc=True)
        return (moments - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy(float)
    return pd.to_numeric(texts, errors="coerce").to_numpy(float, na_value=np.nan)
