"""A schema file is read in the same way wherever it is given."""

import json

import pytest
from click.testing import CliRunner
from django.core.files.uploadedfile import SimpleUploadedFile

from marketplace.accounts.services import issue_token
from marketplace.cli import stoa
from marketplace.datasets.models import Dataset, Upload
from tests.marketplace.portal.pages import signed_in, url
from tests.support import factories

TEXT = json.dumps(factories.SCHEMA, ensure_ascii=False).replace("plus", "café")


def form(content, **more):
    schema = SimpleUploadedFile("schema.json", content)
    return {"title": "Members", "file": factories.csv_file(), "epsilon_cap": 4, "schema": schema} | more


def test_the_upload_page_takes_a_schema_with_a_byte_order_mark(provider):
    signed_in(provider).post(url("upload"), form(TEXT.encode("utf-8-sig"), ledger="new"))
    assert Upload.objects.get().schema["plan"].constraints.enum == ("basic", "café")


def test_a_trial_takes_a_schema_with_a_byte_order_mark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "schema.json").write_bytes(TEXT.encode("utf-8-sig"))
    (tmp_path / "people.csv").write_bytes(factories.csv_file().read())
    done = CliRunner().invoke(stoa, "try clusters people.csv --schema schema.json --epsilon 1 --out made")
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize(
    ("content", "cause"),
    [(TEXT.encode("cp1252"), "not valid"), (TEXT.encode() + b" " * 10 * 2**20, "too large")],
    ids=["not UTF-8", "too large"],
)
def test_a_schema_that_would_be_garbled_or_cut_short_is_refused(client, provider, content, cause):
    headers = {"Authorization": f"Bearer {issue_token(provider, 'laptop')[1]}"}
    problem = client.post("/api/v1/datasets/", form(content), headers=headers).json()
    shown = signed_in(provider).post(url("upload"), form(content, ledger="new")).context["form"]
    assert (problem["field"], [problem["detail"]]) == ("schema", shown.errors["schema"])
    assert cause in problem["detail"]
    assert not Dataset.objects.exists()
