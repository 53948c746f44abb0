"""Time and peak memory of every product through every door, and of every kind of file: python -m benchmarks.doors

Each is measured on a small input and on one a hundred times larger, beside a floor from the same run.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.doors.checkouts import Checkout
from benchmarks.doors.files import KINDS, time_files
from benchmarks.doors.products import CASES, SERVED, time_products
from mechanisms.products.registry import PRODUCTS
from tests.support.machine import CHECKOUT

DOORS = ["try", *SERVED, "ingest"]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.doors", description=__doc__)
    for option, choices in {"--doors": DOORS, "--products": list(CASES), "--files": list(KINDS)}.items():
        parser.add_argument(option, nargs="+", choices=choices, default=choices, metavar="", help=", ".join(choices))
    parser.add_argument("--rows", type=int, default=5_000, help="of the small input")
    parser.add_argument("--times", type=int, default=100, help="the large input over the small; 1 leaves it out")
    parser.add_argument("--beside", nargs="+", type=Path, default=[], metavar="CHECKOUT", help="others to time too")
    given = parser.parse_args()
    if missing := set(PRODUCTS) - {case.product for case in CASES.values()}:
        parser.error(f"benchmarks/doors/products.py has no case for {', '.join(missing)}.")
    if strays := [str(folder) for folder in given.beside if not (folder / "marketplace").is_dir()]:
        parser.error(f"{strays[0]} is no checkout of Stoa.")
    sizes = sorted({given.rows, given.rows * given.times})
    checkouts = [Checkout(folder.resolve()) for folder in (CHECKOUT, *given.beside)]
    with TemporaryDirectory(prefix="stoa-doors-") as folder:
        time_products(given.doors, given.products, sizes, checkouts, Path(folder))
        if "ingest" in given.doors:
            time_files(given.files, sizes, checkouts, Path(folder))


if __name__ == "__main__":
    main()
