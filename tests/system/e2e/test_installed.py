"""The package works away from the checkout. This downloads its dependencies, so it runs only when asked."""

import subprocess
import sys
import zipfile
from pathlib import Path

import httpx

from tests.support.machine import CHECKOUT
from tests.system.e2e.market import running_demo
from tests.system.operating.steps import uv


def test_the_installed_demo_completes_its_purchase_and_the_wheel_holds_the_same_files(tmp_path):
    uv("venv", "--python", sys.executable, venv := tmp_path / "venv")
    pins = ["--constraint", CHECKOUT / "requirements.txt"]
    # uv links the dependencies from its cache, where pip would take a minute to unpack them.
    uv("pip", "install", "--python", venv, *pins, "--requirements", CHECKOUT / "pyproject.toml")
    install = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python", "install", "--quiet", "--no-compile"]
    subprocess.run([*install, *pins, f"git+{CHECKOUT.as_uri()}"], check=True)
    with running_demo(tmp_path, venv / "bin" / "stoa") as market:
        assert [order["status"] for order in market.call("buyer", "GET", "orders/").json()["results"]] == ["delivered"]
        assert "Sign in" in httpx.get(market.url, follow_redirects=True, trust_env=False).text
        assert httpx.get(f"{market.url}/static/products/clusters/page.js", trust_env=False).is_success

    uv("build", "--python", sys.executable, "--out-dir", tmp_path, CHECKOUT)  # by way of the sdist
    (record,) = venv.glob("lib/*/site-packages/stoa_market-*.dist-info/RECORD")
    installed = {line.split(",")[0] for line in record.read_text().splitlines()}
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        not_shipped = {Path(name).name for name in installed ^ set(wheel.namelist())}
    assert not_shipped == {"stoa", "INSTALLER", "REQUESTED", "direct_url.json"}  # what pip itself adds
