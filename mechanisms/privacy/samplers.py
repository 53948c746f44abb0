"""OpenDP's exact samplers, which work on integers and take their randomness from the operating system."""

from types import ModuleType

import numpy as np

from mechanisms.privacy.budget import Currency
from mechanisms.privacy.noise import Noise, NoiseSource, Selection


class ExactNoise(NoiseSource):
    def add(self, exact: np.ndarray, noise: Noise) -> np.ndarray:
        if not exact.size:
            return exact
        dp = _opendp()
        integers = dp.domains.vector_domain(dp.domains.atom_domain(T="i64"))
        if noise.currency is Currency.RHO:
            sampler = dp.measurements.make_gaussian(integers, dp.metrics.l2_distance(T="i64"), noise.scale)
        else:
            sampler = dp.measurements.make_laplace(integers, dp.metrics.l1_distance(T="i64"), noise.scale)
        return np.array(sampler(exact.astype(np.int64).ravel()), dtype=np.int64).reshape(exact.shape)

    def select(self, scores: np.ndarray, selection: Selection) -> int:
        dp = _opendp()
        integers = dp.domains.vector_domain(dp.domains.atom_domain(T="i64"))
        distance = dp.metrics.linf_distance(T="i64", monotonic=selection.monotonic)
        pure = selection.currency is Currency.EPSILON
        measure = dp.measures.max_divergence() if pure else dp.measures.zero_concentrated_divergence()
        return int(
            dp.measurements.make_noisy_max(integers, distance, measure, selection.scale)(scores.astype(np.int64))
        )


def _opendp() -> ModuleType:
    """Imported at the first draw: it is slow to load, and the web server never draws."""
    import opendp.domains
    import opendp.measurements
    import opendp.measures
    import opendp.metrics
    import opendp.mod

    opendp.mod.enable_features("contrib")
    module: ModuleType = opendp
    return module
