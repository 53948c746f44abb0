"""Runs one race on the migrated database that the environment names, and prints its outcome as JSON.

It is a process of its own, so that Django is loaded once and each racer is a cheap fork with its own connection.
"""

import json
import multiprocessing
import sys
from collections import Counter
from decimal import Decimal

import django
from django.conf import settings
from django.db import connections

RACERS = 16
PATIENCE = 120  # seconds; only a hung race ever waits this long
FORK = multiprocessing.get_context("fork")


def run(attempts):
    """Each attempt in a process of its own, all released at once. Counts how they ended."""
    start, endings = FORK.Barrier(len(attempts)), FORK.Queue()
    connections.close_all()
    racers = [FORK.Process(target=_race, args=(attempt, start, endings), daemon=True) for attempt in attempts]
    for racer in racers:
        racer.start()
    ended = Counter(endings.get(timeout=PATIENCE) for _ in racers)
    for racer in racers:
        racer.join()
    return ended


def _race(attempt, start, endings):
    from marketplace.core.errors import BudgetExceeded, Conflict, InsufficientCredits
    from marketplace.datasets.repeats import RepeatedFile

    try:
        connections["default"].ensure_connection()
        start.wait(PATIENCE)
        attempt()
        endings.put("granted")
    except BudgetExceeded as refusal:
        endings.put(refusal.limit)
    except InsufficientCredits:
        endings.put("credits")
    except RepeatedFile:
        endings.put("repeat")
    except Conflict:
        endings.put("conflict")
    except Exception as error:
        endings.put(repr(error))


def main(name, guard):
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    django.setup()
    from marketplace.operations.verification import verify
    from marketplace.orders.models import Order
    from tests.system.races.scenarios import SCENARIOS

    set_up, remove_guard = SCENARIOS[name]
    attempts = set_up()
    if guard == "unguarded":
        remove_guard(FORK.Barrier(RACERS, timeout=PATIENCE))
    endings = run(attempts)
    ordered = sum((order.epsilon for order in Order.objects.all()), Decimal(0))
    print(json.dumps({"endings": endings, "epsilon_ordered": float(ordered), "problems": verify()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
