"""A made-up table with long-tailed diagnosis codes, and a field that declares groups of them."""

import numpy as np
import pandas as pd

GROUPED = {
    "name": "code",
    "constraints": {"enum": ["E11.9", "A*", "I10"]},
    "prefixGroups": ["E11.*", "E*", "25*"],
}
READ_AS = {
    **{"E11.9": "E11.9", "E11.3": "E11.*", "E11": "E*", "E78.5": "E*", "250.01": "25*", "25": "25*", "E*": "E*"},
    **{"E11.*": "E11.*", "A*": "A*", "A1": "other", "Emergency": "other", "Eé": "other", "E1\n2": "E*", "2": "other"},
}
"""Of `GROUPED`, in which A* is a value and no group."""


def diagnoses(people=6000):
    """One common code, two common stems with rare endings, a chapter of rare stems, and a few codes of their own."""
    rng = np.random.default_rng(0)
    kinds = [["I10"], *([f"{stem}.{end}" for end in range(100)] for stem in ("E11", "250"))]
    kinds += [[f"V{stem}" for stem in range(10, 100)], [f"{letter}1" for letter in "BCDFGHJK"]]
    codes = [rng.choice(kinds[kind]) for kind in rng.choice(5, people, p=[0.4, 0.25, 0.25, 0.09, 0.01])]
    return pd.DataFrame({"code": codes, "insulin": ["yes" if code[0] in "E2" else "no" for code in codes]})
