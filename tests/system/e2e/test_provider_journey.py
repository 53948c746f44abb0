"""A new provider's way from a file to a listing, in Chromium."""

import json
import random

from playwright.sync_api import expect

from marketplace.demo.city import write_city
from tests.mechanisms.ingest.saving import as_workbook
from tests.support.trip_files import trips_csv
from tests.system.e2e.browser import follow, look, press, upload


def visits():
    draw = random.Random(9)
    rows = [
        f"C{person:05},Ana Berg{person},p{person}@example.org,{18 + person % 60},{draw.choice(['basic', 'plus'])}"
        for person in [*range(3000)] * 2
    ]
    return "\n".join(["customer_id,full_name,email,age,plan", *rows])


def test_a_table_is_listed_in_three_screens_without_its_names(sign_in, tmp_path):
    (file := tmp_path / "visits.csv").write_text(visits())
    page = sign_in("provider")
    page.goto("/provide/upload/")
    look(page, "upload")
    page.get_by_label("Title").fill("Visits to a gym")
    page.get_by_label("Data file").set_input_files(file)
    page.get_by_label("No, these are other people").check()
    page.get_by_label("A cap of my own").check()
    page.get_by_label("Lifetime cap").fill("99")
    press(page, "Upload")
    page.get_by_text("Nothing was stored").wait_for()
    expect(page.get_by_label("Lifetime cap")).to_be_focused()
    expect(page.get_by_label("Title")).to_have_value("Visits to a gym")
    page.get_by_label("Balanced").check()
    press(page, "Upload")  # the file is still chosen

    page.get_by_text("Who is a person?").wait_for()
    expect(page.get_by_label("Which column tells one person")).to_have_value("column:customer_id")
    for name in ("full_name", "email"):
        expect(page.get_by_role("group", name=name)).to_contain_text("Better dropped")
    expect(page.locator(".cost")).to_contain_text("Listing will take at most 11% of the budget")
    plan = page.get_by_role("group", name="plan")
    plan.get_by_label("Categories or bounds").select_option("declare")
    plan.get_by_label("Categories, one a line").fill("basic\nplus")
    expect(page.locator(".cost")).to_contain_text("Listing will take at most 6% of the budget")
    look(page, "columns")

    page.route("**/progress/", lambda route: route.fulfill(json={"working": True, "share": 0.4}))
    press(page, "Review")
    page.get_by_text("40% of the file is read").or_(page.get_by_text("What listing costs")).wait_for()
    look(page, "reading")
    page.unroute("**/progress/")
    page.get_by_text("What listing costs").wait_for()
    expect(page.get_by_text("6%", exact=True)).to_be_visible()
    look(page, "review")
    press(page, "List the data set")
    page.get_by_text("Published columns").wait_for()
    assert "full_name" not in page.locator("article", has_text="Published columns").inner_text()

    page.goto("/provide/upload/")
    page.get_by_label("Title").fill("The same visits")
    page.get_by_label("Data file").set_input_files(file)
    page.get_by_label("No, these are other people").check()
    press(page, "Upload")
    page.get_by_text('uploaded this file before, for "Visits to a gym"').wait_for()
    look(page, "repeat")
    page.get_by_label("Yes: Visits to a gym").check()
    press(page, "Upload")
    page.get_by_text("Who is a person?").wait_for()


def test_the_box_that_is_drawn_is_the_box_that_is_listed(sign_in, tmp_path):
    city = write_city(file := tmp_path / "city.parquet", 300, 2, 9)
    page = sign_in("provider")
    follow(page, "My data sets")
    upload(page, "A drawn city", file)
    page.get_by_label("Time zone").select_option(city.zone.key)
    press(page, "Draw the box")
    area = page.get_by_role("region", name="Map")
    area.scroll_into_view_if_needed()
    size = area.bounding_box()
    area.drag_to(area, source_position={"x": 250, "y": 20}, target_position={"x": 800, "y": size["height"] - 40})
    expect(page.locator(".box")).to_contain_text("% of the dots")
    latitude = page.get_by_role("group", name="latitude")
    south = latitude.get_by_label("Minimum").input_value()
    north = f"{float(latitude.get_by_label('Maximum').input_value()) + 0.125:g}"
    latitude.get_by_label("Maximum").fill(north)
    latitude.get_by_label("Maximum").blur()
    expect(page.locator(".box")).to_contain_text(f"Latitude {south} to {north},")
    look(page, "box")
    press(page, "Review")
    page.get_by_text("Where the records are").wait_for()
    look(page, "box-review")
    page.get_by_label("Declare these").check()
    with page.expect_navigation():
        press(page, "Declare the ticked columns")
    press(page, "List the data set")
    page.get_by_text("Published columns").wait_for()
    expect(page.get_by_role("row", name="latitude")).to_contain_text(f"{south} to {north}")


def test_trips_are_listed_with_one_box_for_both_ends(sign_in, tmp_path):
    (file := tmp_path / "trips.csv").write_text(trips_csv(trips=3_000, riders=1_500))
    page = sign_in("provider")
    follow(page, "My data sets")
    upload(page, "Rides", file)
    expect(page.get_by_label("End latitude")).to_have_value("destination_lat")
    expect(page.get_by_role("group", name="destination_lat").get_by_label("Categories or bounds")).to_be_hidden()
    expect(page.locator(".cost")).to_contain_text("Found privately: start, origin_lat, origin_lon.")
    look(page, "trips")
    page.get_by_label("Each row is a trip").uncheck()
    expect(page.get_by_label("End latitude")).to_be_hidden()
    expect(page.get_by_role("group", name="destination_lat")).to_be_hidden()
    page.get_by_label("Each row is a trip").check()
    press(page, "Review")
    page.get_by_text("Kept 3,000 trips").wait_for()
    look(page, "trips-review")
    press(page, "List the data set")
    page.get_by_text("Published columns").wait_for()
    expect(page.get_by_role("row", name="destination_lat")).to_contain_text("within the same bounds")


def test_a_sheet_is_chosen_from_the_workbooks_own_for_a_draft_and_a_version(sign_in, tmp_path):
    def workbook(name, people):
        rows = [["member", "plan"], *([f"Sheet-{n}", "plus" if n % 3 else "basic"] for n in people)]
        (tmp_path / name).write_bytes(as_workbook({"Notes": [["Ask Ann"]], name[:3]: rows}))
        return tmp_path / name

    fields = [{"name": "member"}, {"name": "plan", "constraints": {"enum": ["basic", "plus"]}}]
    (schema := tmp_path / "schema.json").write_text(json.dumps({"fields": fields, "privacy": {"person": "member"}}))
    page = sign_in("provider")
    follow(page, "My data sets")
    upload(page, "Members in a workbook", workbook("May.xlsx", range(300)), schema)
    page.get_by_label("Sheet").select_option("May")
    look(page, "draft-sheet")
    press(page, "Read the file again")
    press(page, "List the data set")

    press(page, "Add a version")
    page.get_by_label("Data file").set_input_files(workbook("June.xlsx", range(300, 400)))
    page.get_by_label("More rows, to append").check()
    press(page, "Add the version")
    page.get_by_role("combobox", name="Sheet").select_option("Jun")
    look(page, "version-sheet")
    press(page, "Read the file again")
    page.get_by_text("100 rows of 100 people").wait_for()


def test_a_rule_is_built_on_the_form_and_counted_at_the_review(sign_in, tmp_path):
    (file := tmp_path / "visits.csv").write_text(visits().replace("C0", "K0"))
    page = sign_in("provider")
    page.goto("/provide/upload/")
    page.get_by_label("Title").fill("Visits with rules")
    page.get_by_label("Data file").set_input_files(file)
    page.get_by_label("No, these are other people").check()
    press(page, "Upload")
    page.get_by_label("Which columns never change").select_option("ticked")
    page.get_by_role("group", name="Fixed columns").get_by_label("age").check()
    press(page, "Add an “if, then” rule")
    given, then = (page.get_by_role("group", name=name) for name in ("If 1", "Then 1"))
    given.get_by_label("Column").select_option("age")
    given.get_by_label("Comparison").select_option("range")
    given.get_by_label("At most").fill("20")
    then.get_by_label("Column").select_option("plan")
    then.get_by_label("Any of these").fill("basic")
    press(page, "Add an order of two columns")
    expect(page.get_by_role("group", name="Rule 2")).to_be_in_viewport()
    look(page, "rules")
    page.get_by_role("group", name="Rule 2").get_by_role("button", name="Remove").click()
    expect(page.get_by_role("group", name="Rule 2")).to_have_count(0)
    given.get_by_label("At most").press("Enter")
    page.get_by_text("of the 300 to which it applies").wait_for()
    page.get_by_text("it varies for no one").wait_for()
    look(page, "rules-review")
