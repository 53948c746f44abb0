"""Runs a race for each line of its input, and prints the outcome as a line of JSON.

It is a process of its own, so that Stoa is loaded once, and each race and each racer is a cheap fork. A line names a
scenario, whether it keeps its guard, and a migrated database of the kind that the environment names.
"""

import gc
import json
import multiprocessing
import shutil
import sys
from collections import Counter
from decimal import Decimal
from pathlib import Path
from pkgutil import resolve_name

import django
from django.conf import settings
from django.db import connections

from marketplace.cli.startup import hasten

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


def play(name, guard, database):
    from marketplace.operations.verification import verify
    from marketplace.orders.models import Order
    from tests.system.races.scenarios import SCENARIOS

    connections["default"].settings_dict["NAME"] = database
    set_up, remove_guard = SCENARIOS[name]
    attempts = set_up()
    if guard == "unguarded":
        remove_guard(FORK.Barrier(RACERS, timeout=PATIENCE))
    endings = run(attempts)
    ordered = sum((order.epsilon for order in Order.objects.all()), Decimal(0))
    print(json.dumps({"endings": endings, "epsilon_ordered": float(ordered), "problems": verify()}))


def main():
    hasten()
    settings.PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
    django.setup()
    for name in ("tests.system.races.scenarios", "marketplace.urls", "marketplace.operations.verification"):
        resolve_name(name)
    list(resolve_name("mechanisms.products.registry:PRODUCTS").values())
    gc.freeze()  # or each fork would copy every page as it searched for garbage
    for line in sys.stdin:
        (race := FORK.Process(target=play, args=json.loads(line))).start()
        race.join()
        if race.exitcode:
            print(json.dumps(None), flush=True)
        shutil.rmtree(Path(settings.STOA_HOME, "files"), ignore_errors=True)  # the next race would see a restore


if __name__ == "__main__":
    main()
