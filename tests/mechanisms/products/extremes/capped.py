"""Runs work in a child process, which is ended if its resident memory passes a cap.

A limit on address space would not do, since Arrow and DuckDB reserve far more than they touch.
"""

from concurrent.futures import ProcessPoolExecutor, wait
from contextlib import contextmanager
from multiprocessing import get_context

import psutil

CAP = 2 * 10**9


class OverTheCap(AssertionError):
    pass


@contextmanager
def capped_child(cap=CAP):
    """Gives a function that calls another in the child. One child serves every call, as a worker does."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        child = pool.submit(_own_id).result()

        def run(work, *arguments):
            process, running = psutil.Process(child), pool.submit(work, *arguments)
            while not wait([running], timeout=0.01).done:
                if (used := process.memory_info().rss) > cap:
                    process.kill()
                    raise OverTheCap(f"It took over {used / 1e9:.1f} GB.")
            return running.result()

        yield run


def _own_id():
    return psutil.Process().pid
