"""Every fault at every step of an upload and an order, on both stacks: python -m benchmarks.crashes"""

import argparse
import random
import shutil
import statistics
import sys
import tempfile
import threading
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.crashes.faults import KILLS, MISHAPS, full_disk
from tests.crashes.trials import running_rig
from tests.stacks import STACKS

TRIES = 3
NODES = {"embedded": 3, "production": 6}
"""At once, since most of a trial is waiting for a lease. Together they take about 14 GB."""
interrupted = threading.Event()


def run_share(name, share, given, outcomes):
    """One node's part of the trials, and the number that went wrong. After such a one, a new node takes over."""
    wrong, plan = 0, None
    while plan != [] and not interrupted.is_set():
        folder = Path(tempfile.mkdtemp(prefix=f"stoa-crashes-{name}-"))
        with running_rig(folder, name) as rig:
            plan = plan or _plan(rig, name, given)[share :: NODES[name]]
            is_sound = True
            while plan and is_sound and not interrupted.is_set():
                is_sound = _try(rig, *plan.pop(), outcomes)
            if problems := rig.stack.problems():
                print(problems, file=sys.stderr)
        if is_sound and not problems:
            shutil.rmtree(folder)
        else:
            wrong += 1
            print(f"The logs are in {folder}", file=sys.stderr)
    return wrong


def _plan(rig, name, given):
    faults = [fault for fault in KILLS[name] + MISHAPS[name] if fault is not full_disk or rig.can_fill_disk]
    chance = random.Random(given.seed)
    plan = [(fault, step, chance.random()) for fault in faults for step in sorted(rig.visits)]
    chance.shuffle(plan)
    return [trial for trial in plan if not given.faults or trial[0].__name__ in given.faults]


def _try(rig, fault, step, seed, outcomes):
    try:
        outcome = next(filter(None, (rig.run(fault, step, seed) for _ in range(TRIES))), None)
    except Exception:
        outcome = traceback.format_exc()
    print(f"{rig.stack.name}, {fault.__name__}, {step}: {outcome or 'not reached'}", file=sys.stderr, flush=True)
    if outcome and not isinstance(outcome, str):
        outcomes[rig.stack.name, fault].append(outcome)
    return not isinstance(outcome, str)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--stacks", nargs="+", choices=STACKS, default=STACKS)
    parser.add_argument("--faults", nargs="+", help="all by default")
    parser.add_argument("--seed", type=int, default=0)
    given, outcomes = parser.parse_args(), defaultdict(list)
    shares = [(name, share) for name in given.stacks for share in range(NODES[name])]
    with ThreadPoolExecutor(len(shares)) as nodes:
        try:
            wrong = sum(nodes.map(lambda each: run_share(*each, given, outcomes), shares))
        finally:
            interrupted.set()
    print("| Stack | Fault | Trials | Delivered | Refunded | Median seconds | Most |\n" + "|---" * 7 + "|")
    for name in given.stacks:
        for fault in KILLS[name] + MISHAPS[name]:
            if ended := outcomes[name, fault]:
                seconds, delivered = [each.seconds for each in ended], sum(each.status == "delivered" for each in ended)
                counts = f"{len(ended)} | {delivered} | {len(ended) - delivered}"
                print(
                    f"| {name} | {fault.__name__} | {counts} | {statistics.median(seconds):.0f} | {max(seconds):.0f} |"
                )
    kills = sum(len(outcomes[name, fault]) for name in given.stacks for fault in KILLS[name])
    print(f"{kills} kills. Trials that broke a rule: {wrong}.")
    sys.exit(bool(wrong))


if __name__ == "__main__":
    main()
