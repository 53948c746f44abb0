import subprocess
import sys

from tests.support.machine import CHECKOUT, postgres_database
from tests.system.e2e.market import environment


def test_racing_removals_leave_one_admin_and_without_the_lock_none(tmp_path):
    with postgres_database() as (_, url):
        env = environment(tmp_path, STOA_DATABASE_URL=url, DJANGO_SETTINGS_MODULE="marketplace.settings")
        command = [sys.executable, "-m", "tests.system.races.admins", "guarded", "unguarded"]
        left = subprocess.check_output(command, cwd=CHECKOUT, env=env, text=True)
    assert left.split() == ["1", "0"]
