"""Time and peak memory of `clusters` on ten-dimensional blobs, with one single-threaded map worker and with two.

python -m benchmarks.clusters_scale [--millions 50]

It needs `redis-server`, and runs a node of its own in a temporary folder. It reads its costs from Linux's /proc.
"""

import argparse
import os
import socket
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from decimal import Decimal
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from redis import Redis, RedisError

from marketplace.cli.node import set_up_django
from marketplace.cli.programs import map_program
from mechanisms.privacy.budget import Terms
from mechanisms.privacy.journal import MemoryJournal
from mechanisms.products.registry import find_product
from mechanisms.releases.running import Guarantee, make_release
from mechanisms.schema.model import Schema
from mechanisms.storage.layout import COMPRESSION, FORMAT_METADATA, ROWS_A_GROUP, ROWS_A_PARTITION, partition_name

K, EPSILON, TERMS = 10, Decimal(1), Terms(0)
COLUMNS = [f"x{number}" for number in range(10)]
SCHEMA = Schema.parse(
    {"fields": [{"name": name, "type": "number", "constraints": {"minimum": -15, "maximum": 15}} for name in COLUMNS]}
)
MOST_GB, LEAST_SPEED_UP = 2, 1.8


def write_blobs(path: Path, number: int) -> None:
    centres = np.random.default_rng(0).uniform(-10, 10, (K, len(COLUMNS)))
    rng = np.random.default_rng([1, number])
    points = centres[rng.integers(K, size=ROWS_A_PARTITION)] + rng.normal(size=(ROWS_A_PARTITION, len(COLUMNS)))
    table = pa.table(list(points.T), COLUMNS, metadata=FORMAT_METADATA)
    pq.write_table(table, path, ROWS_A_GROUP, compression=COMPRESSION, use_dictionary=False)  # as ingest would


def timed_release(partitions: list[str], out: Path) -> tuple[float, int]:
    """Seconds and steps, with this process as the reducer."""
    from marketplace.accounts.models import Organisation
    from marketplace.datasets import raw
    from marketplace.jobs import services as jobs
    from marketplace.jobs.models import Job
    from marketplace.ledger.models import Entry, Ledger

    budget, product, journal = TERMS.cost(EPSILON), find_product("clusters"), MemoryJournal()
    owner, _ = Organisation.objects.get_or_create(name="Benchmark")
    caps = {"epsilon_cap": EPSILON, "highest_epsilon_cap": EPSILON, "cap_units": budget.units}
    ledger = Ledger.objects.create(owner=owner, delta=0, **caps)
    charge = ledger.entries.create(kind=Entry.Kind.CHARGE, units=budget.units, epsilon=EPSILON)
    job = jobs.claim(Job.objects.create(task=Job.Task.RELEASE, subject=charge.pk, party=charge.pk).pk)
    assert job
    with jobs.LEASE.keeping(jobs.held(job)):
        options, mapper = product.parse_options({"k": K}, SCHEMA), raw.mapper(SCHEMA, partitions, job, charge)
        start = time.perf_counter()
        make_release(product, options, mapper, Guarantee(EPSILON, 0, budget), journal, 0, out, {})
        seconds = time.perf_counter() - start
    job.delete()
    return seconds, len(journal.entries)


def peak_gb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def cpu_seconds(pids: list[int]) -> np.ndarray:
    ticks = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13] for pid in pids]
    return np.array(ticks, int).sum(axis=1) / os.sysconf("SC_CLK_TCK")


def wait_for_workers(redis: Redis, count: int) -> None:
    for _ in range(600):
        with suppress(RedisError):
            if sum(client["cmd"] == "brpop" for client in redis.client_list()) == count:
                return
        time.sleep(0.1)
    sys.exit("The map workers did not start.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--millions", type=int, default=50)
    count = max(2, parser.parse_args().millions * 10**6 // ROWS_A_PARTITION)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with TemporaryDirectory() as folder, ExitStack() as running:

        def start(command: list[str], **options: object) -> int:
            process = running.enter_context(subprocess.Popen(command, stdout=subprocess.DEVNULL, **options))
            running.callback(process.kill)
            return process.pid

        for name in ("STOA_DATABASE_URL", "STOA_STORAGE_URL"):
            os.environ.pop(name, None)
        os.environ.update(STOA_HOME=folder, STOA_BROKER_URL=f"redis://127.0.0.1:{port}/0")
        start(["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", "", "--dir", folder])
        set_up_django()
        files = Path(folder) / "files"
        files.mkdir(exist_ok=True)
        partitions = [partition_name(number) for number in range(count)]
        with ProcessPoolExecutor(2, get_context("spawn")) as writers:
            list(writers.map(write_blobs, [files / name for name in partitions], range(count)))

        print("| Rows | Map workers | Steps | Seconds | Workers' CPU seconds | Reducer's | Peak memory of all (GB) |")
        print("|---" * 7 + "|")
        program, pids, times = map_program(1), [os.getpid()], []
        for workers in (1, 2):
            pids.append(start(program.command, env=program.environment))
            wait_for_workers(Redis(host="127.0.0.1", port=port), workers)
            timed_release(partitions[:2], Path(folder) / "out")  # loads the compiled loops
            before = cpu_seconds(pids)
            seconds, steps = timed_release(partitions, Path(folder) / "out")
            reducer, *mappers = cpu_seconds(pids) - before
            times.append(seconds)
            costs = f"{seconds:.1f} | {sum(mappers):.1f} | {reducer:.1f} | {sum(map(peak_gb, pids)):.2f}"
            print(f"| {count * ROWS_A_PARTITION:,} | {workers} | {steps} | {costs} |", flush=True)
    print(f"\nTwo workers were {times[0] / times[1]:.2f} times as fast as one.")
    print(f"Targets at 50 million: {LEAST_SPEED_UP} times, and {MOST_GB} GB.")


if __name__ == "__main__":
    main()
