"""diffprivlib's regressions at ε = 1, in an environment old enough for them. The answer replaces the input."""

import sys

import numpy as np
from diffprivlib.models import LinearRegression, LogisticRegression

given = np.load(sys.argv[1])
features, values, ends, found = given["features"], given["values"], tuple(given["ends"]), []
for _ in range(int(sys.argv[2])):
    if ends:
        model = LinearRegression(epsilon=1, bounds_X=(-1, 1), bounds_y=ends).fit(features, values.clip(*ends))
    else:
        model = LogisticRegression(epsilon=1, data_norm=features.shape[1] ** 0.5, max_iter=500).fit(features, values)
    found.append(np.r_[np.ravel(model.intercept_), np.ravel(model.coef_)])
np.savez(sys.argv[1], found=found)
