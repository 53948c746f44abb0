"""The manual as a site: its links, its menu, what it loads, and its length."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from tests.support.machine import CHECKOUT
from tests.system.e2e.browser import launch

DOCS = CHECKOUT / "docs"
WORDS_A_MINUTE = 220


def build(folder, **extra_pages):
    shutil.copytree(DOCS, folder / "docs")
    shutil.copy(CHECKOUT / "zensical.toml", folder)
    for name, text in extra_pages.items():
        (folder / "docs" / f"{name}.md").write_text(text)
    command = [Path(sys.executable).with_name("zensical"), "build", "--strict"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def test_every_link_of_the_manual_the_readme_and_the_changelog_leads_somewhere(tmp_path):
    def as_a_page(name):
        return (CHECKOUT / name).read_text().replace("](docs/", "](")

    done = build(tmp_path, front=as_a_page("README.md"), CHANGELOG=as_a_page("CHANGELOG.md"))
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("target", ["lost.md", "glossary.md#lost"])
def test_a_broken_link_or_anchor_fails_the_build(tmp_path, target):
    done = build(tmp_path, broken=f"# Broken\n\n[A link]({target})\n")
    assert done.returncode
    assert "broken.md" in done.stderr


def test_the_menu_has_every_page_once():
    menu = re.findall(r'"(\S+\.md)"', (CHECKOUT / "zensical.toml").read_text())
    assert sorted(menu) == sorted(page.relative_to(DOCS).as_posix() for page in DOCS.rglob("*.md"))


def test_the_site_loads_nothing_from_another_host(tmp_path):
    asked = []
    build(tmp_path)
    with sync_playwright() as playwright:
        page = launch(playwright).new_page(offline=True)
        page.on("request", lambda sent: asked.append(sent.url))
        for source in DOCS.rglob("*.md"):
            page.goto((tmp_path / "site" / source.relative_to(DOCS)).with_suffix(".html").as_uri(), timeout=240_000)
    assert any(url.endswith(".css") for url in asked)
    assert [url for url in asked if not url.startswith(("file:", "data:"))] == []


@pytest.mark.parametrize("guide", sorted(DOCS.glob("guides/*.md")), ids=lambda guide: guide.stem)
def test_the_tutorial_and_a_guide_can_be_read_in_ten_minutes(guide):
    words = (DOCS / "tutorial.md").read_text().split() + guide.read_text().split()
    assert len(words) <= 10 * WORDS_A_MINUTE
