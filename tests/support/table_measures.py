"""How close a synthetic table is to the real one. Only scoring uses these bins."""

from itertools import combinations

import numpy as np
import pandas as pd

BINS = 32


def read_real(path, schema):
    return pd.read_csv(
        path, sep=None, engine="python", dtype=str, keep_default_na=False, na_values=list(schema.missing_values)
    )


def read_synthetic(file, rows=None):
    return pd.read_csv(file, nrows=rows, dtype=str, keep_default_na=False, na_values=[""])


def split(frame):
    """Four fifths for the product, and the rest to test on."""
    order = np.random.RandomState(0).permutation(len(frame))
    cut = int(0.8 * len(frame))
    return frame.iloc[order[:cut]], frame.iloc[order[cut:]]


def binned(frame, schema):
    """Category codes, or 32 equal bins over each number's declared range. Missing is one more."""
    columns = {}
    for field in schema.columns:
        values = frame[field.name]
        if field.is_category:
            codes = {name: code for code, name in enumerate(field.categories)}
            cells = values.map(codes).fillna(len(codes) - 1).where(values.notna(), len(codes))
        else:
            low, high = schema.limits(field.name)
            if field.is_time:
                values = (pd.to_datetime(values, format=field.time_format) - pd.Timestamp(0)).dt.days
            cells = np.floor((values.astype(float) - low) / (high - low) * BINS).clip(0, BINS - 1).fillna(BINS)
        columns[field.name] = cells.to_numpy(dtype=np.int64)
    return pd.DataFrame(columns)


def k_way_error(real, synthetic, k):
    """The mean total-variation distance over all sets of k binned columns."""
    errors = []
    for names in map(list, combinations(real.columns, k)):
        tables = [frame[names].to_numpy().T for frame in (real, synthetic)]
        shape = np.maximum(*(table.max(axis=1) for table in tables)) + 1
        a, b = (np.bincount(np.ravel_multi_index(t, shape), minlength=shape.prod()) / t.shape[1] for t in tables)
        errors.append(np.abs(a - b).sum() / 2)
    return float(np.mean(errors))


def auc(synthetic, test, label):
    """Train on binned synthetic rows, and test on real ones."""
    from sklearn.ensemble import HistGradientBoostingClassifier
    from sklearn.metrics import roc_auc_score

    model = HistGradientBoostingClassifier().fit(synthetic.drop(columns=label), synthetic[label] == 1)
    return float(roc_auc_score(test[label] == 1, model.predict_proba(test.drop(columns=label))[:, 1]))
