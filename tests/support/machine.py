"""What many tests share."""

import os
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from urllib.parse import urlsplit

import psycopg
import pytest

CHECKOUT = Path(__file__).parents[2]
_databases = count()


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


@contextmanager
def postgres_database(template="template1"):
    """The name and the address of a database that lasts for the block."""
    url = need(os.environ.get("STOA_TEST_POSTGRES_URL"), "PostgreSQL at STOA_TEST_POSTGRES_URL")
    name = f"scratch_{os.getpid()}_{next(_databases)}"
    with psycopg.connect(url, autocommit=True) as server:
        server.execute(f"CREATE DATABASE {name} TEMPLATE {template}")
        yield name, urlsplit(url)._replace(path=f"/{name}").geturl()
        server.execute(f"DROP DATABASE {name} WITH (FORCE)")


THOROUGH = bool(os.environ.get("STOA_TEST_THOROUGH"))
"""Asks for the long form of the tests that have one."""
