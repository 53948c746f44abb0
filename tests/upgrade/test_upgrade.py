import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.e2e.market import environment

HERE = Path(__file__).parent


@pytest.mark.parametrize("archive", sorted(path.name for path in (HERE / "homes").iterdir()))
def test_all_that_an_earlier_release_stored_can_be_used(archive, tmp_path):
    with tarfile.open(HERE / "homes" / archive) as packed:
        packed.extractall(tmp_path, filter="data")
    command = [sys.executable, "-m", "tests.upgrade.use_home"]
    done = subprocess.run(command, cwd=HERE.parents[1], env=environment(tmp_path), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]
