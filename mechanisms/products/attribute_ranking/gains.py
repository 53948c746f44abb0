"""Importance: an attribute's information gain about the label."""

from dataclasses import replace

import numpy as np
from scipy.special import xlogy

from mechanisms.privacy.bounding import WHOLE, Bound
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.shared.labels import classes_of, features, label_axis
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema

BINS = 10  # more see finer relations, and find more gain by chance


def label_tables(schema: Schema, label: str, bound: Bound = WHOLE) -> list[Marginal]:
    """Each attribute against the label. A last column holds the rows of no class."""
    classes = len(classes_of(schema[label]))
    axis = label_axis(schema, label)
    by_class = replace(axis, merged=tuple(min(cell, classes) for cell in range(axis.size(schema))))
    return [Marginal((_axis(schema, field), by_class), bound=bound) for field in features(schema, label)]


def by_class(query: Marginal, schema: Schema, counts: np.ndarray) -> np.ndarray:
    """A query's answer as values by classes."""
    return counts.reshape(query.shape(schema))[:, :-1]


def strength(tables: np.ndarray) -> np.ndarray:
    """The square root of the gain, over the last two axes. Noise moves it about as far whether it is large or small."""
    shares = tables / np.maximum(tables.sum(axis=(-2, -1), keepdims=True), 1)
    values, classes = shares.sum(axis=-1), shares.sum(axis=-2)
    gain = xlogy(shares, shares).sum(axis=(-2, -1)) - xlogy(values, values).sum(-1) - xlogy(classes, classes).sum(-1)
    return np.asarray(np.sqrt(np.maximum(gain, 0)))


def _axis(schema: Schema, field: Field) -> Axis:
    if field.is_category:
        return Axis(field.name)
    low, high = schema.limits(field.name)
    return Axis(field.name, tuple(low + (high - low) * step / BINS for step in range(1, BINS)))
