from marketplace.datasets.models import Upload
from tests.marketplace.portal.pages import as_shown, signed_in, url
from tests.support import factories as make
from tests.support.shops import listed, sales, saved, shuffled, stored, worked


def reviewed(client, dataset, rows, mode="append"):
    """The address of a version's review, and that page once the file is read."""
    address = client.post(url("version", dataset.pk), {"file": saved(rows), "mode": mode}).url
    assert "Checking every row" in client.get(address).text
    make.run_jobs()
    return address, client.get(address)


def test_even_a_clean_version_waits_until_it_is_put_on_sale(provider):
    client, dataset = signed_in(provider), listed(provider)
    address, page = reviewed(client, dataset, sales(2, each=1))
    assert ("Nothing looks wrong" in page.text, "200 rows of 200 people" in page.text) == (True, True)
    assert (dataset.versions.count(), address in client.get(url("manage", dataset.pk)).text) == (1, True)
    client.post(address, {"reread": "", "encoding": "cp1252"})
    assert (worked(upload := dataset.uploads.first()).status, upload.encoding) == (Upload.Status.WAITING, "cp1252")
    client.post(address)
    assert len(stored(worked(upload).version)) == 800
    assert client.get(url("version", dataset.pk)).context["form"]["encoding"].value() == "cp1252"


def test_nothing_is_declared_or_accepted_unless_it_is_chosen(provider):
    client, dataset = signed_in(provider), listed(provider)
    address, page = reviewed(client, dataset, sales(3, shop="Rye", amount=250))
    shop, day, amount = page.context["form"].concerns
    shown = as_shown(shop, day, amount)
    assert set(shown.values()) == {"Rye", "2024-03-31", "300", ""}
    assert client.post(address, shown).text.count("Choose one.") == 3
    choices = {shop: "declare", day: "declare", amount: "accept"}
    client.post(address, shown | {form["choice"].html_name: choice for form, choice in choices.items()})
    schema = worked(dataset.uploads.first()).version.schema
    assert (schema["shop"].constraints.enum[-1], schema["day"].constraints.maximum) == ("Rye", "2024-03-31")
    assert schema["amount"].constraints.maximum == 100


def test_a_cumulative_export_replaces_the_rows_if_that_is_chosen(provider):
    client, dataset = signed_in(provider), listed(provider)
    address, page = reviewed(client, dataset, sales(1) + sales(2, each=1))
    client.post(address, {page.context["form"].concerns[0]["choice"].html_name: "replace"})
    assert len(stored(worked(dataset.uploads.first()).version)) == 800


def test_domains_are_widened_and_the_version_is_taken_off_sale_again(provider):
    client, dataset = signed_in(provider), listed(provider)
    assert "Nothing would be wider" in client.post(url("widen", dataset.pk)).text
    client.post(url("widen", dataset.pk), {"c2-categories": "Rye\n", "c4-maximum": "250.5"})
    schema = worked(dataset.uploads.first()).version.schema
    assert (schema["shop"].constraints.enum[-1], schema.limits("amount")) == ("Rye", (0, 250.5))
    assert "Put version 2 on sale" in client.post(url("version-sale", dataset.pk), {"number": 2}, follow=True).text


def test_a_draft_of_the_same_people_is_asked_about_and_reviewed_again_on_their_ledger(provider):
    client, first = signed_in(provider), listed(provider, title="Spring")
    second = listed(provider, shuffled(sales()))
    page = client.get(url("manage", second.pk), follow=True)
    assert ("Spring" in page.text, "fresh_budget" in page.text) == (True, False)
    assert client.post(url("same-people", second.pk), {"budget": "shared"}).url == url("review", second.pk)
    make.run_jobs()
    second.refresh_from_db()
    assert (second.status, second.ledger) == ("draft", first.ledger)
    assert "List the data set" in client.get(url("review", second.pk)).text


def test_wider_bounds_are_typed_as_on_the_columns_page(provider):
    dataset, client = listed(provider), signed_in(provider)
    assert "is not a number" in client.post(url("widen", dataset.pk), {"c4-maximum": "lots"}).text
    client.post(url("widen", dataset.pk), {"c1-minimum": "0", "c3-maximum": "31 March 2024"})
    schema = worked(dataset.uploads.get(mode="widen")).version.schema
    assert (schema["born"].constraints.minimum, schema["day"].constraints.maximum) == (0, "2024-03-31")
