import os
from pathlib import Path

from marketplace import storage


def test_the_sweeper_deletes_a_dead_processes_files_and_spares_a_live_ones(settings):
    dead = Path(settings.FILE_UPLOAD_TEMP_DIR) / "process-dead"
    (dead / "spill").mkdir(parents=True)
    with storage.scratch() as live:
        for folder in (dead, live.parent):
            os.utime(folder, (0, 0))
        storage.delete_abandoned_scratch()
        assert (dead.exists(), live.exists()) == (False, True)
