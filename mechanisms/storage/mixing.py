"""Scrambling 64-bit values, so that hashes can be combined and ranked."""

import numpy as np
from numpy.typing import NDArray


def mix(bits: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """One step of SplitMix64, which is one to one."""
    bits = bits + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    return bits ^ (bits >> np.uint64(31))
