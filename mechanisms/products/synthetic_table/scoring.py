"""The bins in which a copy's error is stated, so that the quote and both reports mean the same by it."""

import numpy as np

from mechanisms.privacy.marginals import Axis
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

BINS = 32
_BLUR = 0.3  # the share of rows that a cell spreads into the wrong bins, if it is wider than they are and uneven inside


def scoring_axis(schema: Schema, field: Field) -> Axis:
    """A column's categories, or equal ranges between its bounds. Each code, and missing, is one more."""
    if field.is_category:
        return Axis(field.name)
    cuts = np.linspace(*schema.limits(field.name), BINS + 1)[1:-1]
    return Axis(field.name, tuple(cuts.tolist()), codes=tuple(schema.codes(field.name)))


def scoring_bins(schema: Schema, fine: Axis) -> np.ndarray:
    """The bin in which each cell of `fine` begins."""
    field = schema[fine.column]
    if field.is_category:
        return np.arange(fine.size(schema))
    starts = [schema.limits(field.name)[0], *fine.cuts]
    return np.append(
        np.searchsorted(scoring_axis(schema, field).cuts, starts, side="right"), BINS + np.arange(len(fine.codes) + 1)
    )


def blur(schema: Schema, fine: Axis, shares: np.ndarray | None = None) -> float:
    """The error that no measurement on `fine` can show, since some of its cells span several bins.

    `shares` has the rows in each cell, once they are measured. Wide cells in a thin tail blur few rows.
    """
    field = schema[fine.column]
    if field.is_category:
        return 0
    low, high = schema.limits(field.name)
    possible = min(BINS, high - low + 1) if field.is_whole or low == high else BINS
    first_bins = scoring_bins(schema, fine)[: len(fine.cuts) + 1]
    in_wide_cells = 1 if shares is None else float(shares[: len(first_bins)] @ (np.diff(first_bins, append=BINS) > 1))
    return min(_BLUR * (1 - len(np.unique(first_bins)) / possible), in_wide_cells)
