"""What many tests share."""

import os
from pathlib import Path

import pytest


def need(present, what):
    """Skip where `what` is absent, but never in CI."""
    if not present:
        if os.environ.get("STOA_TEST_REQUIRE_ALL"):
            pytest.fail(f"CI must provide {what}")
        pytest.skip(f"needs {what}")
    return present


def real_data(name):
    """The file and the schema of a public research data set, such as "tables/adult"."""
    folder = Path(need(os.environ.get("STOA_DATA_DIR"), "real data in STOA_DATA_DIR"))
    return next(folder.glob(f"{name}.csv*")), folder / f"{name}.schema.json"


THOROUGH = bool(os.environ.get("STOA_TEST_THOROUGH"))
"""Asks for the long form of the tests that have one."""
