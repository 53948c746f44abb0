import subprocess
import sys
from pathlib import Path

from tests.e2e.market import environment
from tests.support import postgres_database


def test_racing_removals_leave_one_admin_and_without_the_lock_none(tmp_path):
    with postgres_database() as (_, url):
        env = environment(tmp_path, STOA_DATABASE_URL=url, DJANGO_SETTINGS_MODULE="marketplace.settings")
        command = [sys.executable, "-m", "tests.races.admins", "guarded", "unguarded"]
        left = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=env, text=True)
    assert left.split() == ["1", "0"]
