"""A provider looks after a listing, in a browser."""

import json

from playwright.sync_api import expect

from tests.support import shops
from tests.system.e2e.browser import follow, look, press, upload

TITLE = "Members of a gym"
SCHEMA = {
    "fields": [
        {"name": "member"},
        {"name": "age", "type": "integer", "constraints": {"minimum": 18, "maximum": 90}},
        {"name": "plan", "constraints": {"enum": ["basic", "plus"]}},
    ],
    "privacy": {"person": "member", "maxRowsPerPerson": 1},
}


def test_a_provider_pauses_holds_back_erases_and_withdraws(market, sign_in, tmp_path):
    file = tmp_path / "gym.csv"
    rows = (f"M{n},{20 + n % 50},{'plus' if n % 50 > 30 else 'basic'}\n" for n in range(1000))
    file.write_text("member,age,plan\n" + "".join(rows))
    dataset = market.list(file, SCHEMA, title=TITLE)
    release = market.buy(dataset=dataset, product="decision-tree", epsilon=1, options={"label": "plan", "depth": 1})
    page = sign_in("provider")
    page.goto("/provide/")
    expect(page.get_by_role("row", name=TITLE)).to_contain_text("110.00")
    follow(page, TITLE)
    follow(page, "See how close it came")
    page.get_by_text("Accuracy of guessing").wait_for()
    look(page, "care-fidelity")
    follow(page, TITLE)

    follow(page, "Hold budget back")
    page.get_by_label("Share to hold back").fill("99")
    press(page, "Save the share")
    expect(page.get_by_text("Hold back no more")).to_be_visible()
    expect(page.get_by_label("Share to hold back")).to_have_value("99")
    page.get_by_label("Share to hold back").fill("40")
    press(page, "Save the share")
    press(page, "Pause")
    press(page, "Erase people")
    page.get_by_label("Ids, one a line").fill("M1\nM2\nno one")
    look(page, "care-erase-people")
    press(page, "Erase these people")
    page.get_by_text("Found and erased 2 of 3").wait_for()
    look(page, "care-manage")
    press(page, "Resume")
    assert market.call("buyer", "GET", f"datasets/{dataset}/budget/").json()["share_reserved"] > 0.399

    press(page, "Erase all raw data")
    page.get_by_label("title to confirm").fill("Members")
    press(page, "Erase all raw data")
    look(page, "care-erase-everything")
    page.get_by_label("title to confirm").fill(TITLE)
    press(page, "Erase all raw data")
    page.get_by_text("No raw data remains.").wait_for()
    expect(page.get_by_role("heading", level=1)).to_contain_text("Withdrawn")
    assert market.download(release, "tree.json")


def test_a_provider_reviews_a_version_widens_a_domain_and_is_asked_about_the_same_people(market, sign_in, tmp_path):
    def file(name, rows):
        (tmp_path / name).write_bytes(shops.saved(rows).read())
        return tmp_path / name

    dataset = market.list(file("january.csv", shops.sales()), shops.SCHEMA, title="Shop sales")
    page = sign_in("provider")
    page.goto(f"/provide/{dataset}/")
    press(page, "Add a version")
    page.get_by_label("Data file").set_input_files(file("march.csv", shops.sales(1) + shops.sales(3, shop="Rye")))
    page.get_by_label("More rows, to append").check()
    look(page, "care-add-version")
    press(page, "Add the version")
    for choice in ("Declare these categories", "Extend the period", "Append only the rows that are new"):
        page.get_by_label(choice).check()
    look(page, "care-review-version")
    press(page, "Put the version on sale")
    page.get_by_text("Left out 600 rows").wait_for()

    follow(page, "Widen the domains")
    page.get_by_role("group", name="amount").get_by_label("Higher maximum").fill("500")
    look(page, "care-widen")
    press(page, "Declare these, and make them public")
    press(page, "Take version 3 off sale")
    look(page, "care-versions")
    assert market.call("buyer", "GET", f"datasets/{dataset}/").json()["version"] == 2

    (tmp_path / "schema.json").write_text(json.dumps(shops.SCHEMA))
    page.goto("/provide/")
    upload(page, "Shop sales again", file("again.csv", shops.shuffled(shops.sales())), tmp_path / "schema.json")
    press(page, "List the data set")
    page.get_by_label("Share that data set's budget").check()
    look(page, "care-same-people")
    press(page, "Review it again")
    press(page, "List the data set")
    page.get_by_role("button", name="Add a version").wait_for()
