"""The commands and snippets of the README and the manual, run as they stand against the demo."""

import os
import re
import subprocess

import pytest

from tests.support.machine import CHECKOUT
from tests.system.e2e.market import STOA, environment

PAGES = [
    *(f"docs/guides/{name}.md" for name in ("buyers", "operators")),
    *(f"docs/reference/{name}.md" for name in ("api", "datasets", "operations")),
    *sorted(f"docs/products/{page.name}" for page in (CHECKOUT / "docs/products").glob("*.md")),
]
# These build an environment or run until they are stopped. `test_installed` and the `market` fixture run them.
NOT_RUN = ("make ", "stoa serve")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (CHECKOUT / page).read_text(), re.DOTALL | re.MULTILINE)


def script(found):
    """One shell for a page, since later blocks use what earlier ones set."""
    parts = [text if language == "sh" else f"python - <<'PYTHON'\n{text}PYTHON\n" for language, text in found]
    return "".join(line for line in "".join(parts).splitlines(keepends=True) if not line.startswith(NOT_RUN))


def set_up():
    """The first paragraph of the REST guide's first block, which the other guides start from."""
    return blocks("docs/reference/api.md")[0][1].split("\n\n")[0] + "\n"


def run(text, market, folder, path=f"{STOA.parent}:{os.environ['PATH']}"):
    settings = environment(market.home, no_proxy="127.0.0.1", STOA_ADMIN_PASSWORD="a long test passphrase")
    settings["PATH"] = path
    # `curl -s` alone would take an error page for an answer.
    (folder / ".curlrc").write_text("fail\n")
    settings["CURL_HOME"] = str(folder)
    command = ["bash", "-euo", "pipefail", "-c", text.replace("http://127.0.0.1:8000", market.url)]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, timeout=600)


def run_in_a_clone(text, market, folder):
    """As a newcomer would after `make demo`, with no `stoa` on the PATH."""
    (folder / ".venv").symlink_to(STOA.parents[1])
    (folder / ".stoa").symlink_to(market.home)
    return run(text, market, folder, path=os.defpath)


@pytest.mark.parametrize("page", ["README.md", "docs/tutorial.md"])
def test_a_newcomers_first_commands_run(page, market, tmp_path):
    assert blocks(page)
    done = run_in_a_clone(script(blocks(page)), market, tmp_path)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    for shown in re.findall(r"^```text\n(.*?)^```", (CHECKOUT / page).read_text(), re.DOTALL | re.MULTILINE):
        assert shown in done.stdout


def test_a_page_that_left_stoa_off_the_path_would_fail(market, tmp_path):
    assert "not found" in run_in_a_clone("stoa --version", market, tmp_path).stderr


@pytest.mark.parametrize("page", PAGES)
def test_a_guides_commands_run(page, market, tmp_path):
    assert blocks(page)
    done = run(set_up() + script(blocks(page)), market, tmp_path)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def test_a_command_that_the_node_refuses_would_fail_its_guide(market, tmp_path):
    assert run(set_up() + "buyer $API/budgets/ | jq .count\n", market, tmp_path).returncode
