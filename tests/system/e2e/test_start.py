"""A node's very first start."""

import subprocess
import sys

from tests.system.e2e.market import environment

QUEUES_AS_EACH_PROGRAM_STARTS = """
import sqlite3
from marketplace.cli.node import set_up_django
set_up_django(migrate=False)
from marketplace.cli import supervisor
queues = lambda *_: print(*sqlite3.connect("broker.sqlite3").execute("SELECT name FROM kombu_queue").fetchone())
supervisor.Node.start = queues
with supervisor.running_node("127.0.0.1", 0):
    pass
"""


def test_the_embedded_queue_exists_before_two_programs_can_race_to_create_it(tmp_path):
    def start(home, script):
        home.mkdir()
        command = [sys.executable, "-c", script]
        return subprocess.run(command, cwd=home, env=environment(home), capture_output=True, text=True, check=False)

    assert start(tmp_path / "node", QUEUES_AS_EACH_PROGRAM_STARTS).stdout.split() == ["celery", "celery"]
    unprepared = QUEUES_AS_EACH_PROGRAM_STARTS.replace("\nwith ", "\nsupervisor.broker.prepare = lambda: None\nwith ")
    assert "no such table: kombu_queue" in start(tmp_path / "twin", unprepared).stderr
