"""The package works away from the checkout. This downloads its dependencies, so it runs only when asked."""

import os
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.e2e.market import running_demo
from tests.support import need

CHECKOUT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    need(os.environ.get("STOA_TEST_INSTALL"), "STOA_TEST_INSTALL=1 and a package index")
    folder = tmp_path_factory.mktemp("venv")
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    return folder / "bin"


def wheel(folder):
    subprocess.run([sys.executable, "-m", "build", "--outdir", folder, CHECKOUT], check=True)
    return next(folder.glob("*.whl"))


def git_url(folder):
    return f"git+{CHECKOUT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_installed_demo_completes_its_purchase(tmp_path, venv, source):
    subprocess.run([venv / "pip", "uninstall", "--quiet", "--yes", "stoa-market"], check=True)
    pinned = ["--constraint", CHECKOUT / "requirements.txt"]
    subprocess.run([venv / "pip", "install", "--quiet", "--no-compile", *pinned, source(tmp_path)], check=True)
    with running_demo(tmp_path, venv / "stoa") as market:
        assert [order["status"] for order in market.call("buyer", "GET", "orders/").json()["results"]] == ["delivered"]
        assert "Sign in" in httpx.get(market.url, follow_redirects=True, trust_env=False).text
