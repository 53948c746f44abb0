"""Keeping a few threads busy on a stream of large items."""

from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Generic, TypeVar, cast

T = TypeVar("T")
Made = TypeVar("Made")
THREADS = 2  # more are faster on more cores, and each holds its own rows in memory


def worked_ahead(work: Callable[[T], Made], items: Iterable[T], threads: int = THREADS) -> Generator[Made, None, None]:
    """As `map`. It takes the next item only when a thread is about to be free, so that few are in memory."""
    with ThreadPoolExecutor(threads) as pool:
        running: deque[Future[Made]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > threads:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()


class cached_unshared(Generic[Made]):
    """A `cached_property` of what only one thread holds. In Python 3.11, that has one lock for a whole class."""

    def __init__(self, compute: Callable[[Any], Made]) -> None:
        self._compute = compute

    def __get__(self, holder: Any, kind: type | None = None) -> Made:
        if holder is None:
            return cast(Made, self)
        made = vars(holder)[self._compute.__name__] = self._compute(holder)
        return made
