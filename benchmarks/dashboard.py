"""The admin's dashboard and `GET budgets/` with 100 listings, and with 10,000 and their 100,000 ledger entries.

Run `python -m benchmarks.dashboard`. Its throwaway database is SQLite, whose work counts in the CPU time.
"""

import os
import statistics
import tempfile
import time

import django

SIZES, ROUNDS = (100, 10_000), 41
PATHS = ("/admin/", "/api/v1/budgets/")


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ.update(STOA_HOME=home, STOA_DATABASE_URL="", DJANGO_SETTINGS_MODULE="marketplace.settings")
        django.setup()
        measure()


def measure() -> None:
    from django.core.management import call_command
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from marketplace.accounts.services import create_admin, issue_token
    from tests.marketplace.operations.bulk import add_listings

    call_command("migrate", verbosity=0)
    admin = create_admin("benchmark", os.urandom(16).hex())
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {issue_token(admin, 'benchmark')[1]}"})
    client.force_login(admin)
    print("| Page | Listings | Queries | Median ms | CPU ms | CPU against 100 |\n|---|---|---|---|---|---|")
    listed, smallest = 0, dict[str, float]()
    for size in SIZES:
        add_listings(size - listed)
        listed = size
        for path in PATHS:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(path).status_code == 200
            count, seconds, cpu_began = len(queries), [], time.process_time()
            for _ in range(ROUNDS):
                began = time.perf_counter()
                client.get(path)
                seconds.append(time.perf_counter() - began)
            median, cpu = statistics.median(seconds), (time.process_time() - cpu_began) / ROUNDS
            ratio = cpu / smallest.setdefault(path, cpu)
            print(f"| `{path}` | {size:,} | {count} | {1000 * median:.0f} | {1000 * cpu:.0f} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
