"""A sheet is chosen from those that the file has, and the file is sent once."""

import gzip
import io
import json
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from marketplace.datasets import services
from marketplace.datasets.models import Upload
from mechanisms.errors import InputError
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats import recognising
from mechanisms.ingest.formats.sheet_choices import sheet_choices
from tests.marketplace.portal.pages import signed_in, url
from tests.mechanisms.ingest.saving import as_workbook
from tests.support import factories as make

ROWS = [["age", "plan"], [41, "plus"], [42, "basic"]]
BOOK = as_workbook({"Notes": [["about"], ["this"]], " May <b> ": ROWS})
TEXT = "age,plan\n41,plus\n42,basic\n"


def zipped(files):
    with ZipFile(out := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return out.getvalue()


def offered(page):
    return [value for value, _ in page.context["opening"].fields["sheet"].choices if value]


@pytest.mark.parametrize(
    ("content", "picked", "choices"),
    [
        (gzip.compress(BOOK), "", ["Notes", " May <b> "]),
        (
            zipped({"x/a.csv": TEXT, "y/a.csv": TEXT, "y/b.csv": TEXT, "README.txt": ""}),
            "",
            ["x/a.csv", "y/a.csv", "b.csv"],
        ),
        (zipped({"a.csv": TEXT, "b.xlsx": BOOK}), "", ["a.csv", "b.xlsx"]),
        (zipped({"a.csv": TEXT, "b.xlsx": BOOK}), "b.xlsx", ["a.csv", "b.xlsx/Notes", "b.xlsx/ May <b> "]),
        (zipped({"1/a.gpx": "", "2/a.gpx": ""}), "", []),
        (TEXT.encode(), "", []),
        (BOOK[:500], "", []),
    ],
    ids=["gzip", "zip", "workbook in a zip", "picked workbook", "tracks", "text", "damaged"],
)
def test_the_choices_are_the_files_own(tmp_path, content, picked, choices):
    (path := tmp_path / "file").write_bytes(content)
    assert sheet_choices(Source(path, sheet=picked)) == choices


@pytest.mark.parametrize("has_schema", [False, True])
def test_a_draft_is_asked_for_its_sheet(provider, has_schema):
    client = signed_in(provider)
    given = {"title": "T", "file": SimpleUploadedFile("a.xlsx", BOOK), "ledger": "new", "epsilon_cap": "4"}
    given |= {"schema": make.csv_file(json.dumps(make.SCHEMA))} if has_schema else {}
    address = client.post(url("upload"), given).url
    make.run_jobs()
    page = client.get(address, follow=True)
    assert offered(page) == ["Notes", " May <b> "]
    assert ("Pick it under “Sheet”." in page.text, "--sheet" in page.text, "<b>" in page.text) == (True, False, False)
    client.post(url("reread", page.context["dataset"].pk), {"sheet": " May <b> "})
    make.run_jobs()
    page = client.get(address, follow=True)
    assert page.request["PATH_INFO"] == url("review" if has_schema else "columns", Upload.objects.get().dataset_id)
    assert "plan" in page.text


@pytest.mark.parametrize(
    ("content", "picks", "is_large"),
    [
        (BOOK, [" May <b> "], False),
        (BOOK, ["Notes", " May <b> "], True),
        (zipped({"a.csv": "x\n1\n", "b.xlsx": BOOK}), ["b.xlsx", "b.xlsx/ May <b> "], False),
    ],
    ids=["workbook", "large, and the wrong sheet first", "workbook in a zip"],
)
def test_a_version_is_asked_for_its_sheet(provider, monkeypatch, content, picks, is_large):
    client, dataset = signed_in(provider), make.dataset(provider)
    if is_large:
        monkeypatch.setattr(recognising, "QUICK_WORKBOOK_BYTES", 100)
    address = client.post(url("version", dataset.pk), {"file": SimpleUploadedFile("a", content), "mode": "append"}).url
    make.run_jobs()
    page = client.post(address)  # as from a page that is out of date
    for pick in picks:
        assert (pick in offered(page), "Put the version on sale" in page.text) == (True, False)
        page = client.post(address, {"reread": "", "sheet": pick})
        make.run_jobs()
        page = client.get(address) if page.status_code == 302 else page
    assert "2 rows of 2 people" in page.text
    client.post(address)
    make.run_jobs()
    assert dataset.versions.count() == 2


def test_a_version_keeps_its_file_when_a_late_line_is_in_another_encoding(provider):
    client, dataset = signed_in(provider), make.dataset(provider)
    file = SimpleUploadedFile("a.csv", ("age,plan\n" + "41,plus\n" * 150_000 + "42,básic\n").encode("cp1252"))
    address = client.post(url("version", dataset.pk), {"file": file, "mode": "replace"}).url
    make.run_jobs()
    assert "“Encoding”, such as Windows-1252" in client.get(address).text
    client.post(address, {"reread": "", "encoding": "cp1252"})
    make.run_jobs()
    assert "150,001 rows" in client.get(address).text


def test_a_program_is_still_told_at_once_which_key_to_give(provider):
    with pytest.raises(InputError, match='as "sheet" in the API'):
        services.add_version(provider, make.dataset(provider), SimpleUploadedFile("a.xlsx", BOOK), "append")
