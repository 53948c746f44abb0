"""A released tree's predictions beside the real labels."""

from pathlib import Path

import numpy as np

from mechanisms.products.decision_tree.model import Tree
from mechanisms.products.shared.labels import label_axis
from mechanisms.releases.fidelity import Figure, RawData, Report
from mechanisms.storage.partition import Partition


def compare(real: RawData, release: Path) -> Report:
    tree = Tree.load(release)
    classes = len(tree.classes)

    def rows_and_hits(partition: Partition) -> np.ndarray:
        labels = label_axis(real.schema, tree.label).cells(partition)
        hits = labels[labels == tree.predict_rows(partition)]
        return np.array([np.bincount(each, minlength=classes)[:classes] for each in (labels, hits)])

    rows, hits = sum(real.each(rows_and_hits), np.zeros((2, classes)))
    labelled = max(rows.sum(), 1)
    right = "The share of labelled rows that the tree gets right. It was fitted to them, so new rows may fare worse."
    guess = "The accuracy of always answering with the commonest class."
    return Report(
        figures=[
            Figure(name="Accuracy", value=hits.sum() / labelled, explanation=right),
            Figure(name="Accuracy of guessing", value=rows.max() / labelled, explanation=guess),
        ]
    )
