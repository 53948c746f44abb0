"""A measured gradient with its errors, in a form that lets an earlier stage's be averaged with a new one."""

from dataclasses import dataclass

import numpy as np

_WEIGHTS = np.linspace(0, 1, 33)


@dataclass(frozen=True)
class Pull:
    values: np.ndarray
    noise: np.ndarray
    """The covariance of the error that another measurement would not repeat."""
    bias: np.ndarray
    """The deviation of the error that bounding leaves. Averaging does not lower it."""

    @property
    def errors(self) -> np.ndarray:
        return np.asarray(self.noise + np.diag(self.bias**2))

    def turned(self, matrix: np.ndarray) -> "Pull":
        """Along another basis."""
        return Pull(matrix @ self.values, matrix @ self.noise @ matrix.T, np.sqrt(matrix**2 @ self.bias**2))

    def pooled_with(self, other: "Pull") -> "Pull":
        """By the weight that leaves the least error."""

        def mixed(weight: float) -> Pull:
            values = weight * other.values + (1 - weight) * self.values
            noise = weight**2 * other.noise + (1 - weight) ** 2 * self.noise
            return Pull(values, noise, weight * other.bias + (1 - weight) * self.bias)

        return min(map(mixed, _WEIGHTS), key=lambda each: float(np.trace(each.errors)))
