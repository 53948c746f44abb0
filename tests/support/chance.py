"""A pytest plugin that makes chance repeat, by patching this process alone: the product has no seed for noise.

Each test and each fixture draws from streams of its own, so a test meets the same luck alone as in any order.
"""

import random
from contextlib import contextmanager

import hypothesis
import pytest

from mechanisms.privacy.samplers import ExactNoise
from tests.support.noise_sources import SeededNoise

hypothesis.settings.register_profile(
    "repeatable", derandomize=True, deadline=None, suppress_health_check=[hypothesis.HealthCheck.too_slow]
)
hypothesis.settings.load_profile("repeatable")
_REAL_SAMPLERS = {"add": ExactNoise.add, "select": ExactNoise.select}


def pytest_addoption(parser):
    parser.addoption("--luck", type=int, default=0, help="other noise, seeds and ids, to find tests that rest on luck")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_noise: draws from the exact samplers, and says how rarely it can fail")


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(fixturedef, request):
    with seeded(request.node, fixturedef.argname, request.param_index):
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    with seeded(item, "the test"):
        return (yield)


@contextmanager
def seeded(node, part, case=0):
    """Ids must differ between tests. Noise and orders' seeds need not, and so stay the same when a test is renamed."""
    luck = f"{node.config.option.luck} {part}"
    seeds, system = random.Random(luck), random.Random(f"{luck} {case} {node.path.name} {node.name}")
    noise = SeededNoise(seeds.getrandbits(63))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("secrets.randbits", seeds.getrandbits)
        patch.setattr("os.urandom", system.randbytes)  # ids
        patch.setattr("random._urandom", system.randbytes)  # tokens, and `SystemRandom`
        for name, real in _REAL_SAMPLERS.items():
            # The real ones are set too: a test that patches a sampler leaves the seeded one behind.
            is_real = node.get_closest_marker("real_noise")
            patch.setattr(ExactNoise, name, real if is_real else _as_method(getattr(noise, name)))
        yield


def _as_method(sampler):
    return lambda self, *question: sampler(*question)
