import errno
import json

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage

from marketplace.cli import stoa
from marketplace.datasets.models import Dataset
from tests.support import factories, shops


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.setattr("marketplace.cli.import_file.set_up_django", lambda: None)
    (tmp_path / "schema.json").write_text(json.dumps(factories.SCHEMA))
    (path := tmp_path / "people.csv").write_bytes(factories.csv_file().read())
    path.chmod(0o644)
    return path


def run(file, user, *options):
    return CliRunner().invoke(stoa, ["import", str(file), "--provider", user.username, *map(str, options)])


def new(file, user, *options):
    return run(file, user, "--title", "People", "--epsilon-cap", 4, "--schema", file.with_name("schema.json"), *options)


def state(file):
    return file.read_bytes(), file.stat().st_mode, file.stat().st_mtime_ns, file.stat().st_nlink


def test_a_file_past_the_upload_limit_is_listed_with_no_copy_and_left_as_it_was(file, provider, settings):
    settings.STOA_MAX_UPLOAD_BYTES, before = 10, state(file)
    result = new(file, provider, "--base-price", 3)
    assert "stoa serve" in result.stderr
    dataset = Dataset.objects.get(pk=result.stdout.strip())
    assert file.samefile(default_storage.path(dataset.uploads.get().file_key))
    factories.run_jobs()
    (more := file.with_name("more.csv")).write_bytes(factories.csv_file(rows=50).read())
    more_before = state(more)
    assert run(more, provider, "--dataset", dataset.pk, "--mode", "append").exit_code == 0
    factories.run_jobs()
    dataset.refresh_from_db()
    assert (dataset.status, dataset.latest.number, dataset.base_price) == ("listed", 2, 3)
    assert (state(file), state(more)) == (before, more_before)


def test_a_file_on_another_file_system_is_copied(file, provider, monkeypatch):
    def refuse(*paths):
        raise OSError(errno.EXDEV, "Invalid cross-device link")

    monkeypatch.setattr("os.link", refuse)
    new(file, provider)
    file.unlink()
    factories.run_jobs()
    assert Dataset.objects.get().status == "listed"


def test_a_refusal_names_its_cause_and_leaves_the_original(file, provider, buyer):
    others = factories.dataset()
    file.write_text("height\n3\n")
    before = state(file)
    assert "age" in new(file, provider).stderr
    assert "Only a provider" in new(file, buyer).stderr
    assert "needs --dataset" in new(file, provider, "--mode", "append").stderr
    assert "does not go with" in new(file, provider, "--dataset", others.pk).stderr
    assert "provides no data set" in run(file, provider, "--dataset", others.pk, "--mode", "append").stderr
    assert state(file) == before
    assert Dataset.objects.get() == others


def test_a_wrong_version_is_held_unless_the_command_gives_its_remedies(file, provider, tmp_path):
    dataset = shops.listed(provider)
    file.write_bytes(shops.saved(shops.sales(1) + shops.sales(3, shop="Rye", each=1)).read())
    (tmp_path / "wider.json").write_text('{"shop": {"enum": ["Rye"]}}')
    remedies = ["--only-new", "--period-end", "2024-03-31", "--domains", str(tmp_path / "wider.json")]
    for options, status in (([], "failed"), (remedies, "listed")):
        assert run(file, provider, "--dataset", str(dataset.pk), "--mode", "append", *options).exit_code == 0
        upload = shops.worked(dataset.uploads.first())
        assert upload.status == status
    assert len(shops.stored(upload.version)) == 800
