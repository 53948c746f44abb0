"""What a step of ingest found out, in a form that adds up over steps. It is exact, and for the provider alone."""

from collections import Counter
from collections.abc import Iterable

import pydantic

from mechanisms.ingest.cells.findings import Tally

FATE = "fate"
_MARKED = (FATE, "mode", "time", "latitude", "longitude", "end_time", "end_latitude", "end_longitude")
_CODES = 16


def mark_of(role: str, code: int) -> int:
    """One byte for a row's `Fate`, or for the `Finding` in one of its columns."""
    return _MARKED.index(role) * _CODES + code


class Account(pydantic.BaseModel):
    counts: Counter[str] = Counter()
    notes: list[str] = []
    first_nameless: str = ""
    examples: dict[int, str] = {}
    """The first row with each mark."""
    sums: dict[int, tuple[int, int, float]] = {}
    """For each mark: its rows, its people, and the sum of its shares of each person's rows."""

    def tallies(self, role: str) -> dict[int, Tally]:
        everyone, first = self.counts["read_people"], mark_of(role, 0)
        return {
            mark - first: Tally(rows, people, weight / everyone, self.examples.get(mark, ""))
            for mark, (rows, people, weight) in sorted(self.sums.items())
            if first <= mark < first + _CODES and rows
        }


def added(accounts: Iterable[Account]) -> Account:
    """They come in the order of the rows."""
    total = Account()
    for account in accounts:
        total.counts.update(account.counts)
        total.notes += account.notes
        total.first_nameless = total.first_nameless or account.first_nameless
        total.examples = account.examples | total.examples
        for mark, (rows, people, weight) in account.sums.items():
            before = total.sums.get(mark, (0, 0, 0.0))
            total.sums[mark] = before[0] + rows, before[1] + people, before[2] + weight
    return total
