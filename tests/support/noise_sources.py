"""Noise sources that tests and benchmarks inject. Neither gives any privacy."""

import numpy as np

from mechanisms.privacy.budget import Currency
from mechanisms.privacy.noise import NoiseSource


class SeededNoise(NoiseSource):
    """Repeatable, and close in distribution to the exact samplers."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)

    def add(self, exact, noise):
        draw = self.rng.normal if noise.currency is Currency.RHO else self.rng.laplace
        return exact + np.rint(draw(0, noise.scale, exact.shape)).astype(np.int64)

    def select(self, scores, selection):
        draw = self.rng.gumbel if selection.currency is Currency.RHO else self.rng.exponential
        return int(np.argmax(scores / selection.scale + draw(size=len(scores))))


class NoNoise(NoiseSource):
    def add(self, exact, noise):
        return exact

    def select(self, scores, selection):
        return int(np.argmax(scores))
