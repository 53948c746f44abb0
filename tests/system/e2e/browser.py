"""Steps that a user takes in the portal."""

import os
import shutil
from pathlib import Path

from tests.support.machine import need

DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 375, "height": 812}


def launch(playwright):
    """The shell is Chromium's engine alone, which takes a third less CPU time than the browser."""
    program = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=need(program, "Chromium on the path"))


def look(page, name):
    """In light and dark: no serious fault of accessibility, and nothing wider than a phone.

    STOA_TEST_SCREENSHOTS keeps pictures.
    """
    page.wait_for_load_state()  # a click returns before the next page has its styles
    page.evaluate(Path(need(os.environ.get("STOA_TEST_AXE"), "axe.min.js at STOA_TEST_AXE")).read_text())
    for scheme in ("dark", "light"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")  # or axe would measure colours as they fade
        for device, size in (("phone", PHONE), ("desktop", DESKTOP)):
            page.set_viewport_size(size)
            if folder := os.environ.get("STOA_TEST_SCREENSHOTS"):
                page.screenshot(path=Path(folder, f"{name}-{device}-{scheme}.png"), full_page=True)
            width = page.evaluate("document.documentElement.scrollWidth")
            assert width <= size["width"], f"{name} overflows a {device}"
        assert not (faults := serious_faults(page)), f"{name}, in {scheme} mode: {faults}"


def serious_faults(page):
    found = page.evaluate("axe.run({resultTypes: ['violations']}).then(results => results.violations)")
    return {
        each["id"]: [node["html"] for node in each["nodes"][:3]]
        for each in found
        if each["impact"] in ("serious", "critical")
    }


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
