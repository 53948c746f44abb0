import os
import shutil
import tempfile
from errno import ENOSPC
from pathlib import Path
from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import TemporaryUploadedFile
from django.core.files.uploadhandler import TemporaryFileUploadHandler

from marketplace.core.scratch import delete_abandoned_scratch, keep_temporary_files_in_reach, scratch
from tests.marketplace.api.calls import Api


def test_the_sweeper_deletes_a_dead_processes_upload_and_spares_a_live_ones_files(settings):
    with scratch() as live:
        if not (child := os.fork()):
            keep_temporary_files_in_reach()
            _held = TemporaryUploadedFile("people.csv", "text/csv", 0, None)
            os._exit(0)
        os.waitpid(child, 0)
        (left,) = Path(settings.STOA_HOME, "tmp").rglob("*.upload.csv")
        delete_abandoned_scratch()
        assert (left.exists(), live.exists()) == (False, True)


def test_a_process_that_cannot_make_its_folder_stays_out_of_the_systems(settings, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", None)
    monkeypatch.setattr("marketplace.core.scratch._own_folder", Mock(side_effect=OSError))
    keep_temporary_files_in_reach()
    assert Path(tempfile.gettempdir()) == settings.STOA_HOME / "tmp"


def test_a_process_outlives_the_clearing_of_its_folder(settings):
    with scratch() as folder:
        pass
    shutil.rmtree(folder.parent)
    with scratch() as again:
        assert again.is_relative_to(settings.STOA_HOME)


@pytest.mark.parametrize("is_guarded", [True, False])
def test_an_upload_that_fills_the_disk_is_deleted_at_once(provider, settings, monkeypatch, is_guarded):
    def fill_the_disk(handler, chunk, start):
        in_transit.append(handler.file)
        raise OSError(ENOSPC, "No space")

    in_transit = []
    settings.FILE_UPLOAD_MAX_MEMORY_SIZE = 0
    settings.MIDDLEWARE = [name for name in settings.MIDDLEWARE if is_guarded or "in_transit" not in name]
    monkeypatch.setattr(TemporaryFileUploadHandler, "receive_data_chunk", fill_the_disk)
    assert Api(provider).upload().status_code == 500
    assert Path(in_transit[0].temporary_file_path()).exists() != is_guarded
