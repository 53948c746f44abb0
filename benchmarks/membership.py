"""A membership attack on each product and path, and the bound on ε that it proves: python -m benchmarks.membership

Exits with 1 if an honest bound passes the claim, or if the bound for a tenth of the noise does not.
"""

import argparse
import sys
import time
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory

from mechanisms.privacy.samplers import ExactNoise
from tests.support.membership import CASES, Game, TenthOfTheNoise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES), help=", ".join(CASES))
    parser.add_argument("--epsilon", type=Decimal, default=Decimal(2))
    parser.add_argument("--delta", type=float, default=0)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--planted-runs", type=int, default=600)
    given = parser.parse_args()
    print(f"Claim: ε = {given.epsilon}, δ = {given.delta:g}. {given.runs} honest runs, {given.planted_runs} planted.")
    print("| Product | Target | Lower bound | With a tenth of the noise | CPU seconds |\n|---|---|---|---|---|")
    as_expected = True
    for case in given.cases:
        start = time.process_time()
        with TemporaryDirectory() as folder:
            game = Game(case, given.epsilon, given.delta, Path(folder))
            honest = game.lower_bound(ExactNoise(), given.runs)
            planted = game.lower_bound(TenthOfTheNoise(ExactNoise()), given.planted_runs)
        print(
            f"| {case} | {game.person} | {honest:.2f} | {planted:.2f} | {time.process_time() - start:.0f} |", flush=True
        )
        as_expected &= honest <= given.epsilon < planted
    return 0 if as_expected else 1


if __name__ == "__main__":
    sys.exit(main())
