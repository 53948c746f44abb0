"""The native readers' limits, on systems other than this one."""

import subprocess
import sys

import pytest

from mechanisms.ingest.formats import confinement
from mechanisms.ingest.formats.recognising import open_table
from tests.mechanisms.ingest.formats.test_sources import texts
from tests.mechanisms.ingest.formats.test_statistics_files import saved
from tests.mechanisms.ingest.saving import as_workbook

AS_ON_MACOS = """
import resource
def refuse(kind, limits): raise ValueError("current limit exceeds maximum limit")
resource.setrlimit = refuse
"""


@pytest.mark.parametrize("kind", ["workbook", "stata"])
def test_a_file_is_read_where_the_system_refuses_a_limit(save, tmp_path, monkeypatch, kind):
    (tmp_path / "sitecustomize.py").write_text(AS_ON_MACOS)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    content = as_workbook({"A": [["town"], ["Ely"]]}) if kind == "workbook" else saved("dta", {"town": ["Ely"]})
    assert [town for _, town in texts(open_table(save(content), None))] == ["Ely"]


def test_a_limit_is_set_and_an_operators_lower_one_stays():
    program = """
from resource import *
from mechanisms.ingest.formats.confinement import confine
setrlimit(RLIMIT_CPU, (50, 70))
confine(10**10, 100)
print(getrlimit(RLIMIT_CPU), getrlimit(RLIMIT_CORE)[0])
"""
    told = subprocess.check_output([sys.executable, "-c", program], env=confinement.environment(), text=True)
    assert told.strip() == "(50, 70) 0"
