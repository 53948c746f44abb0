"""A node's very first start."""

import subprocess
import sys

from tests.system.e2e.market import environment

QUEUES_AS_THE_PROGRAMS_START = """
import sqlite3, sys
from marketplace.cli import supervisor
def queues(*_):
    print(*sqlite3.connect("broker.sqlite3").execute("SELECT name FROM kombu_queue").fetchone())
    sys.exit()
supervisor.Supervisor.start = queues
supervisor.run_node("127.0.0.1", 0, print)
"""


def test_the_embedded_queue_exists_before_two_programs_can_race_to_create_it(tmp_path):
    def start(home, script):
        home.mkdir()
        command = [sys.executable, "-c", script]
        return subprocess.run(command, cwd=home, env=environment(home), capture_output=True, text=True, check=False)

    assert start(tmp_path / "node", QUEUES_AS_THE_PROGRAMS_START).stdout.split() == ["celery"]
    unprepared = QUEUES_AS_THE_PROGRAMS_START.replace("\ndef ", "\nsupervisor.broker.prepare = lambda: None\ndef ")
    assert "no such table: kombu_queue" in start(tmp_path / "twin", unprepared).stderr
