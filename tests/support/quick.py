"""A pytest plugin for `make check`: `--quick` runs the first test of each file, outside tests/system.

So a file opens with its main promise. Where that takes over five seconds, mark it `slow`, and the next test stands in.
"""

import pytest

from tests.support.machine import CHECKOUT


def pytest_addoption(parser):
    parser.addoption("--quick", action="store_true", help="only each file's first test that is not slow")


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: too slow for --quick")


def pytest_ignore_collect(collection_path, config):
    return True if config.option.quick and collection_path == CHECKOUT / "tests/system" else None


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(config, items):
    if config.option.quick:
        firsts = {}
        for item in sorted(items, key=lambda item: item.location[1]):
            if not item.get_closest_marker("slow"):
                firsts.setdefault(item.path, item)
        config.hook.pytest_deselected(items=[item for item in items if firsts.get(item.path) is not item])
        items[:] = [item for item in items if firsts.get(item.path) is item]
