"""Cases that a provider must have meant to be possible, and that the rules make impossible."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import combinations

from mechanisms.schema.obeying.search import Effort, Search, TooIntricateError
from mechanisms.schema.obeying.tangles import Tangle
from mechanisms.schema.rules import Implication


@dataclass(frozen=True)
class Contradiction:
    """No row that meets the premises of the rules `case` obeys the rules `causes`. Both are indices in the tangle."""

    case: tuple[int, ...]
    causes: tuple[int, ...]


def find_contradiction(tangle: Tangle, effort: Effort) -> Contradiction | None:
    """It raises `TooIntricateError` only where it cannot tell whether any row at all obeys the rules."""
    search = Search(tangle, effort)
    if search.row() is None:
        return _explained((), search, tangle)
    with suppress(TooIntricateError):
        for case in _cases(tangle):
            if search.row(case, rules=()) is not None and search.row(case) is None:
                return _explained(case, search, tangle)
    return None


def _cases(tangle: Tangle) -> Iterator[tuple[int, ...]]:
    """Each rule's premise, and the overlap of two premises about the same columns.

    Premises about different columns may rightly exclude each other: that children are single, and that people with a
    spouse are not, only says that no child has a spouse.
    """
    yield from ((at,) for at in range(len(tangle.rules)))
    alike: dict[frozenset[str], list[int]] = {}
    for at, rule in enumerate(tangle.rules):
        if isinstance(rule, Implication):
            alike.setdefault(frozenset(clause.column for clause in rule.given), []).append(at)
    for indices in alike.values():
        yield from combinations(indices, 2)


def _explained(case: tuple[int, ...], search: Search, tangle: Tangle) -> Contradiction:
    causes = set(range(len(tangle.rules)))
    with suppress(TooIntricateError):
        for at in sorted(causes, key=lambda at: (at in case, -at)):
            if search.row(case, sorted(causes - {at})) is None:
                causes.remove(at)
    return Contradiction(case, tuple(sorted(causes)))
