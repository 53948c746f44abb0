"""What `make demo` installs, on each kind of machine."""

import re
import subprocess
import sys

import pytest

from tests.support.machine import CHECKOUT
from tests.system.operating.steps import uv


def install_of(target, platform):
    """The pins and the requirement that make would give to pip, where Python reports this platform."""
    command = ["make", "--dry-run", "--always-make", target, f"PLATFORM={platform}", f"PYTHON={sys.executable}"]
    plan = subprocess.check_output(command, cwd=CHECKOUT, text=True)
    (found,) = re.findall(r"pip install .*--constraint (\S+) --editable '?([^'\n]+)", plan)
    return found


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize(
    ("platform", "target", "macos"),
    [("Darwin x86_64", "x86_64-apple-darwin", "13.0"), ("Darwin arm64", "aarch64-apple-darwin", "14.0")],
)
def test_the_demo_has_a_wheel_of_every_pin_on_a_mac_and_needs_no_extra(platform, target, macos, python, monkeypatch):
    pins, wanted = install_of("demo", platform)
    assert wanted == "."
    monkeypatch.setenv("MACOSX_DEPLOYMENT_TARGET", macos)
    machine = ["--python-platform", target, "--python-version", python, "--only-binary", ":all:"]
    packages = uv("pip", "compile", CHECKOUT / "pyproject.toml", "--constraints", CHECKOUT / pins, *machine)
    assert "torch" not in packages


def test_the_tests_get_pytorch_wherever_it_has_a_wheel():
    assert install_of("test", "Darwin x86_64")[1] == ".[dev]"
    assert install_of("test", "Darwin arm64")[1] == install_of("test", "Linux x86_64")[1] == ".[dev,lbs]"
