"""The commands and snippets of the README and the guides, run as they stand against the demo."""

import re
import subprocess
from pathlib import Path

import pytest

from tests.system.e2e.market import STOA, environment

ROOT = Path(__file__).parents[3]
PAGES = ["README.md", "docs/api.md", "docs/buyers.md", "docs/providers.md", "docs/operations.md"]
# These build an environment or run until they are stopped. `test_installed` and the `market` fixture run them.
NOT_RUN = ("make ", "stoa serve")


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def script(found):
    """One shell for a page, since later blocks use what earlier ones set."""
    parts = [text if language == "sh" else f"python - <<'PYTHON'\n{text}PYTHON\n" for language, text in found]
    return "".join(line for line in "".join(parts).splitlines(keepends=True) if not line.startswith(NOT_RUN))


def set_up():
    """The first paragraph of the REST guide's first block, which the other guides start from."""
    return blocks("docs/api.md")[0][1].split("\n\n")[0] + "\n"


def run(text, market, folder):
    settings = environment(market.home, no_proxy="127.0.0.1", STOA_ADMIN_PASSWORD="a long test passphrase")
    settings["PATH"] = f"{STOA.parent}:{settings['PATH']}"
    # `curl -s` alone would take an error page for an answer.
    (folder / ".curlrc").write_text("fail\n")
    settings["CURL_HOME"] = str(folder)
    command = ["bash", "-euo", "pipefail", "-c", text.replace("http://127.0.0.1:8000", market.url)]
    return subprocess.run(command, cwd=folder, env=settings, capture_output=True, text=True, timeout=600)


@pytest.mark.parametrize("page", PAGES)
def test_a_guides_commands_run(page, market, tmp_path):
    assert blocks(page)
    done = run(set_up() + script(blocks(page)), market, tmp_path)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]


def test_a_command_that_the_node_refuses_would_fail_its_guide(market, tmp_path):
    assert run(set_up() + "buyer $API/budgets/ | jq .count\n", market, tmp_path).returncode
