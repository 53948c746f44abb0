"""Steps that a user takes in the portal."""

import os
from pathlib import Path

from tests.support import need

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 844}


def look(page, name):
    """No serious fault of accessibility, and nothing wider than a phone. STOA_TEST_SCREENSHOTS keeps pictures."""
    page.evaluate(Path(need(os.environ.get("STOA_TEST_AXE"), "axe.min.js at STOA_TEST_AXE")).read_text())
    for device, size in (("phone", PHONE), ("desktop", DESKTOP)):
        page.set_viewport_size(size)
        if folder := os.environ.get("STOA_TEST_SCREENSHOTS"):
            page.screenshot(path=Path(folder, f"{name}-{device}.png"), full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"], f"{name} overflows a {device}"
    found = page.evaluate("axe.run({resultTypes: ['violations']})")["violations"]
    serious = {
        each["id"]: [node["html"] for node in each["nodes"][:3]]
        for each in found
        if each["impact"] in ("serious", "critical")
    }
    assert not serious, f"{name}: {serious}"


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def follow(page, name):
    page.get_by_role("link", name=name, exact=True).click()


def upload(provider, title, file, schema=None):
    press(provider, "Upload a data set")
    provider.get_by_label("Title").fill(title)
    provider.get_by_label("Data file").set_input_files(file)
    provider.get_by_label("No, these are other people").check()
    if schema:
        provider.get_by_text("bring a schema file").click()
        provider.get_by_label("Schema file").set_input_files(schema)
    press(provider, "Upload")
    provider.get_by_role("button", name="Discard the draft").wait_for()
