import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.machine import CHECKOUT
from tests.system.e2e.market import SEEDED, environment

HERE = Path(__file__).parent


def run(script, archive, home):
    with tarfile.open(HERE / "homes" / archive) as packed:
        packed.extractall(home, filter="data")
    command = [sys.executable, "-m", f"tests.system.upgrade.{script}"]
    done = subprocess.run(command, cwd=CHECKOUT, env=environment(home, **SEEDED), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


@pytest.mark.parametrize("archive", sorted(path.name for path in (HERE / "homes").glob("*.tar.gz")))
def test_all_that_an_earlier_release_stored_can_be_used(archive, tmp_path):
    run("use_home", archive, tmp_path)


def test_an_earlier_releases_people_are_known_in_any_spelling_and_any_file(tmp_path):
    run("know_people", "159e1c1.tar.gz", tmp_path)


def test_work_that_an_earlier_release_left_at_any_step_is_finished_at_no_further_charge(tmp_path):
    run("finish_work", "half-done/159e1c1.tar.gz", tmp_path)
