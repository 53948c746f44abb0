import threading
import time
from datetime import timedelta

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.utils import timezone

from marketplace.core import storage
from marketplace.jobs import tentative
from marketplace.jobs.models import TentativeFiles
from marketplace.jobs.services import LeaseLost

pytestmark = pytest.mark.django_db


@pytest.fixture
def folder():
    yield "trial"
    TentativeFiles.objects.update(created_at=timezone.now() - tentative.SWEPT_FOR)
    tentative.delete_abandoned_files()
    assert not TentativeFiles.objects.exists()
    storage.delete_folder("trial")


def write(folder):
    return storage.save(f"{folder}/rows", ContentFile(b"raw"))


def lapse():
    TentativeFiles.objects.update(leased_until=timezone.now() - timedelta(seconds=1))
    tentative.delete_abandoned_files()


def test_kept_files_survive_an_error_after_the_commit(folder):
    with pytest.raises(ConnectionError), tentative.writing(folder) as keep:  # noqa: PT012
        key = write(folder)
        with transaction.atomic():
            keep()
        raise ConnectionError
    lapse()
    assert default_storage.exists(key)


def test_files_go_if_the_commit_fails(folder):
    with pytest.raises(ConnectionError), tentative.writing(folder) as keep, transaction.atomic():  # noqa: PT012
        key = write(folder)
        keep()
        raise ConnectionError
    assert not default_storage.exists(key)


def test_the_sweeper_waits_for_the_lease_and_a_late_writer_then_keeps_nothing(folder):
    with tentative.writing(folder) as keep:
        key = write(folder)
        tentative.delete_abandoned_files()
        assert default_storage.exists(key)
        lapse()
        assert not default_storage.exists(key)
        write(folder)
        tentative.delete_abandoned_files()
        assert not default_storage.exists(key)
        write(folder)
        with pytest.raises(LeaseLost):
            keep()
    assert not default_storage.exists(key)


def test_the_sweeper_finishes_a_discard(folder):
    key = write(folder)
    tentative.discard(folder)  # the test's transaction never commits, as if the process died just after it did
    assert default_storage.exists(key)
    tentative.delete_abandoned_files()
    assert not default_storage.exists(key)


def test_files_survive_a_commit_that_lands_after_its_error(transactional_db, folder):
    def commit_slowly():
        with transaction.atomic():
            keep()
            is_under_way.set()
            time.sleep(0.5)
        connection.close()

    is_under_way = threading.Event()
    with tentative.writing(folder) as keep:
        key = write(folder)
        (committing := threading.Thread(target=commit_slowly)).start()
        is_under_way.wait()
    committing.join()
    assert default_storage.exists(key)
