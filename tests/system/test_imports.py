"""A command loads no large library that it does not use."""

import json
import subprocess
import sys

import pytest

from tests.support.machine import CHECKOUT
from tests.system.e2e.market import environment

LISTING_MODULES = """
import atexit, pathlib, sys
atexit.register(lambda: pathlib.Path("modules").write_text(" ".join(sys.modules)))
from marketplace.cli import stoa
stoa()
"""
SLOW = {"numba", "onnx", "onnxruntime", "pandas", "scipy.linalg", "scipy.sparse", "scipy.stats", "sklearn", "torch"}
SERVERS = {"celery", "django.db", "httpx", "sqlalchemy"}
SCHEMA = {"fields": [{"name": "age", "type": "integer", "constraints": {"minimum": 0, "maximum": 99}}]}
TRY = ["ages.csv", "--schema=schema.json", "--epsilon=8", "--out=out"]


def run(folder, *arguments):
    settings = environment(folder / "home", PYTHONPATH=str(CHECKOUT))
    done = subprocess.run([sys.executable, "-c", *arguments], cwd=folder, env=settings, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def loaded_by(tmp_path):
    (tmp_path / "ages.csv").write_text("age\n" + "".join(f"{row % 90}\n" for row in range(900)))
    (tmp_path / "schema.json").write_text(json.dumps(SCHEMA))

    def loaded_by(*words):
        run(tmp_path, LISTING_MODULES, *words)
        return set((tmp_path / "modules").read_text().split())

    return loaded_by


@pytest.mark.parametrize(
    ("words", "unused"),
    [
        (["try", "statistics", *TRY], SLOW | SERVERS),
        (["inspect", "ages.csv"], SLOW | SERVERS | {"opendp"}),
        (["list-admins"], SLOW | {"celery", "opendp", "sqlalchemy"}),
    ],
    ids=["try", "inspect", "list-admins"],
)
def test_a_command_loads_only_what_it_uses(loaded_by, words, unused):
    assert loaded_by(*words) & unused == set()


def test_a_library_that_is_used_is_seen(loaded_by):
    assert "numba" in loaded_by("try", "clusters", *TRY, "--set=k=2")


def test_a_query_is_read_although_its_product_was_never_looked_up(tmp_path):
    """As a map worker reads one. Its values are missing, so it gets as far as being checked."""
    script = """
import pydantic, pytest, mechanisms.products.registry
from mechanisms.privacy.queries import Query
with pytest.raises(pydantic.ValidationError):
    Query.from_json({"kind": "regression derivatives", "values": {}})
"""
    run(tmp_path, script)
