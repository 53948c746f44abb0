"""The package works away from the checkout. This downloads its dependencies, so it runs only when asked."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

from tests.support.machine import CHECKOUT, need
from tests.system.e2e.market import running_demo


def test_the_installed_demo_completes_its_purchase_and_the_wheel_holds_the_same_files(tmp_path):
    need(os.environ.get("STOA_TEST_INSTALL"), "STOA_TEST_INSTALL=1 and a package index")
    venv = tmp_path / "venv"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", venv], check=True)
    install = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, "--constraint", CHECKOUT / "requirements.txt", f"git+{CHECKOUT.as_uri()}"], check=True)
    with running_demo(tmp_path, venv / "bin" / "stoa") as market:
        assert [order["status"] for order in market.call("buyer", "GET", "orders/").json()["results"]] == ["delivered"]
        assert "Sign in" in httpx.get(market.url, follow_redirects=True, trust_env=False).text
        assert httpx.get(f"{market.url}/static/products/clusters/page.js", trust_env=False).is_success

    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, CHECKOUT], check=True)  # by way of the sdist
    (record,) = venv.glob("lib/*/site-packages/stoa_market-*.dist-info/RECORD")
    installed = {line.split(",")[0] for line in record.read_text().splitlines()}
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        not_shipped = {Path(name).name for name in installed ^ set(wheel.namelist())}
    assert not_shipped == {"stoa", "INSTALLER", "REQUESTED", "direct_url.json"}  # what pip itself adds
