"""Made-up tables in the shapes of well-known real ones."""

import numpy as np
import pandas as pd

ROWS, PEOPLE = 2_400, 600


class Draw:
    """Columns for `ROWS` visits by `PEOPLE` people, some of whom come far more often than others."""

    def __init__(self):
        self.rng = np.random.default_rng(0)
        weights = self.rng.pareto(3, PEOPLE) + 0.2
        self.stay = np.sort(self.rng.integers(ROWS // 2, size=ROWS))
        self.person = self.rng.choice(PEOPLE, ROWS // 2, p=weights / weights.sum())[self.stay]
        self.row = np.arange(1, ROWS + 1)

    def any(self, count):
        return self.rng.integers(1, count + 1, ROWS)

    def of(self, owners, values):
        """A value that each owner keeps."""
        return self.rng.choice(values, owners.max() + 1)[owners]

    def ids(self, owners):
        return self.rng.choice(10**8, owners.max() + 1, replace=False)[owners]

    def sex(self, owners):
        return self.of(owners, ["F", "M"])

    def names(self, owners):
        given, family = ["Ann", "Bob", "Cy", "Di", "Ed", "Flo"], [a + b for a in "BCDFGHKLMN" for b in ("ell", "ott")]
        return self.of(owners, [f"{first} {last}" for first in given for last in family])

    def place_in(self, owners):
        return pd.Series(owners).groupby(owners).cumcount() + 1


def csv(columns):
    return pd.DataFrame(columns).to_csv(index=False)
