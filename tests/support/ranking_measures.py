"""How well a ranking's stated probabilities match the truth."""

import numpy as np


def calibration_error(stated):
    chance, truth = np.array(stated).T
    confidence, right = np.maximum(chance, 1 - chance), (chance > 0.5) == truth
    bins = np.minimum((confidence - 0.5) * 20, 9).astype(int)
    return np.abs(np.bincount(bins, confidence - right)).sum() / len(bins)
