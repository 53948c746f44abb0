"""The guarantee that made-up rows obey the rules."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress

import numpy as np

from mechanisms.schema.domains import Domains
from mechanisms.schema.obeying.mending import Mender
from mechanisms.schema.obeying.search import Effort, Row, Search, TooIntricateError
from mechanisms.schema.obeying.stretches import Stretches
from mechanisms.schema.obeying.tangles import Ends, Tangle, tangled
from mechanisms.schema.rules import Places, Rule

_DONORS = 50_000  # more offers rarer values, and takes longer


def forced(
    schema: Domains, rules: Sequence[Rule], places: Places, rng: np.random.Generator, kept: Collection[str] = ()
) -> dict[str, np.ndarray]:
    """`places`, which lie in the public domain, with few values changed so that every rule holds in every row.

    Columns in `kept` change only as a last resort, and new values come from other rows where those have any that fit.
    A schema's rules can always be obeyed. If others follow them and no row can obey them all, the last ones give way.
    """
    result = dict(places)
    for tangle, example in _obeyable(schema, rules):
        is_broken = np.any([rule.broken(places) for rule in tangle.rules], axis=0)
        if not is_broken.any():
            continue
        some = rng.choice(len(is_broken), min(len(is_broken), _DONORS), replace=False)
        donors = {name: np.sort(places[name][some]) for name in tangle.columns}
        broken = {name: places[name][is_broken].astype(float) for name in tangle.columns}
        for name, values in _mended(tangle, Mender(tangle, example, donors, kept), broken, donors, rng).items():
            result[name] = places[name].astype(float)
            result[name][is_broken] = values
    return result


def settled(tangle: Tangle, lows: Ends, highs: Ends, wishes: Places, donors: Places) -> dict[str, np.ndarray]:
    """Values between the ends that obey the orderings: near each wish, and one of the sorted `donors` if any fits."""
    tangle.raise_lows(lows, highs)
    least = dict(lows)
    for name in least:
        tangle.lower_highs(lows, highs)
        low, high = lows[name], highs[name]
        lows[name] = highs[name] = _nearest(np.clip(wishes[name], low, high), low, high, donors.get(name, low[:0]))
        tangle.raise_lows(lows, highs)
    # Only orderings that run in a circle, through whole and decimal columns, can be left with no room.
    is_stuck = np.any([rule.broken(lows) for rule in tangle.orderings], axis=0)
    return {name: np.where(is_stuck, least[name], lows[name]) for name in least}


def _obeyable(schema: Domains, rules: Sequence[Rule]) -> Iterator[tuple[Tangle, Row]]:
    pending = [rules]
    while pending:
        rest = pending.pop()
        for indices in tangled(rest):
            tangle, example = Tangle.of(schema, [rest[at] for at in indices]), None
            with suppress(TooIntricateError):
                example = Search(tangle, Effort()).row()
            if example is None:
                pending.append(tangle.rules[:-1])
            else:
                yield tangle, example


def _mended(
    tangle: Tangle, mender: Mender, broken: Places, donors: Places, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    trials, wishes = mender.mended(broken, rng), {}
    for index, (name, column) in enumerate(tangle.columns.items()):
        wishes[name], kinds = broken[name].copy(), mender.kinds[name]
        moved = np.flatnonzero(trials.at[:, index] != column.locate(broken[name]))
        wishes[name][moved] = _drawn(column, kinds, kinds[trials.at[moved, index]], donors[name], rng)
    return wishes | settled(tangle, *mender.ends(trials, broken), wishes, donors)


def _drawn(
    column: Stretches, kinds: np.ndarray, wanted: np.ndarray, donors: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    values, theirs = np.empty(len(wanted)), kinds[column.locate(donors)]
    for kind in np.unique(wanted):
        rows, fitting = np.flatnonzero(wanted == kind), donors[theirs == kind]
        values[rows] = rng.choice(fitting, len(rows)) if len(fitting) else column.plain_value(kind)
    return values


def _nearest(wishes: np.ndarray, lows: np.ndarray, highs: np.ndarray, donors: np.ndarray) -> np.ndarray:
    padded, at = np.r_[np.nan, donors, np.nan], np.searchsorted(donors, wishes)
    below, above = padded[at], padded[at + 1]
    takes_above = (above <= highs) & ~((below >= lows) & (wishes - below < above - wishes))
    return np.where(takes_above, above, np.where(below >= lows, below, wishes))
