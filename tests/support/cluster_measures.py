"""How good a clustering is, in the space where each column is scaled to [0, 1] by its declared range."""

import numpy as np
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.metrics.cluster import contingency_matrix


def scaled(frame, schema):
    low, high = np.array([schema.limits(field.name) for field in schema.columns]).T
    return (frame[[field.name for field in schema.columns]].to_numpy(float) - low) / (high - low)


def inertia_ratio_and_f(points, centres, reference):
    """Against a fitted scikit-learn `KMeans`. F is the size-weighted best-match F1."""
    labels, distances = pairwise_distances_argmin_min(points, centres)
    shared = contingency_matrix(reference.labels_, labels)
    sizes = shared.sum(axis=1)
    best = (2 * shared / (sizes[:, None] + shared.sum(axis=0))).max(axis=1)
    return np.square(distances).sum() / reference.inertia_, sizes @ best / len(points)
