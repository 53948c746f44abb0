"""The encoding and the sheet that a provider picks, through the API and the portal."""

from django.core.files.uploadedfile import SimpleUploadedFile

from marketplace.datasets.models import Dataset
from tests.marketplace.api.calls import Api, ok, problem
from tests.marketplace.portal.pages import signed_in, url
from tests.mechanisms.ingest.saving import as_workbook
from tests.support import factories

WINDOWS = "age,plan,café\n30,plus,é\n40,basic,é\n".encode("cp1252")


def test_an_encoding_is_asked_for_once_and_a_version_remembers_it(db):
    api = Api(factories.provider())
    assert "encoding" in problem(api.upload(file=SimpleUploadedFile("a", WINDOWS)), 400)["detail"]
    made = ok(api.upload(file=SimpleUploadedFile("a", WINDOWS), encoding="Windows-1252"), 201)
    factories.run_jobs()
    path = f"datasets/{made['id']}/versions/"
    more = WINDOWS.replace(b"30,", b"31,").replace(b"40,", b"41,")
    as_utf_8 = api.form(path, file=SimpleUploadedFile("b", more), mode="append", encoding="utf-8")
    assert problem(as_utf_8, 400)["field"] == "encoding"
    later = ok(api.form(path, file=SimpleUploadedFile("b", more), mode="append"), 201)
    factories.run_jobs()
    assert api.read(f"uploads/{later['id']}/").items() >= {"status": "listed", "encoding": "cp1252"}.items()


def test_a_draft_asks_for_its_sheet_which_no_buyer_learns(db):
    provider = factories.provider()
    api, client = Api(provider), signed_in(provider)
    book = as_workbook({"Notes": [["Ask Ann"]], "Secret": [["age", "plan"], [30, "plus"], [40, "basic"]]})
    path = f"datasets/{ok(api.upload(file=SimpleUploadedFile('a', book), schema=None), 201)['id']}/"
    factories.run_jobs()
    dataset = Dataset.objects.get()
    assert '"Notes", "Secret"' in api.read(f"{path}draft/")["error"]
    assert url("reread", dataset.pk) in client.get(url("columns", dataset.pk)).text
    problem(Api(factories.provider()).post(f"{path}reread/", {"sheet": "Notes"}), 404)
    assert client.post(url("reread", dataset.pk), {"sheet": "Secret"}).status_code == 302
    ok(api.post(f"{path}confirm/", {"schema": factories.SCHEMA}))
    factories.run_jobs()
    buyer = Api(factories.buyer())
    assert buyer.read(path)["status"] == "listed"
    assert "Secret" in api.get(path).text
    assert "Secret" not in buyer.get(path).text + buyer.get(f"{path}versions/").text
    problem(api.post(f"{path}reread/", {"sheet": "Notes"}), 409)


def test_another_sheet_of_one_workbook_can_be_appended_and_the_same_one_cannot(provider):
    book = as_workbook({name: [["age", "plan"], [age, "plus"]] for name, age in [("Jan", 30), ("Feb", 40)]})
    path = f"datasets/{factories.dataset(provider, SimpleUploadedFile('a', book), sheet='Jan').pk}/versions/"
    given = [{"file": SimpleUploadedFile("a", book), "mode": "append", "sheet": name} for name in ("Feb", "jan")]
    assert [Api(provider).form(path, **each).status_code for each in given] == [201, 400]
