"""PyTorch is optional, since only the predictor's training needs it."""

from importlib.util import find_spec

MISSING = (
    "Training needs PyTorch, which this node's workers lack. Ask an admin to install the extra stoa-market[lbs], "
    "with pip install '.[lbs]' in Stoa's folder, and to restart them."
)


def is_installed() -> bool:
    return find_spec("torch") is not None
