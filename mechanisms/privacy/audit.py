"""The replay audit: run a product on one file, then replay its noisy answers on a file that differs by one person.

If the product learns only through the curator, the replay asks the same questions and writes the same release.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy.special import ndtr

from mechanisms.privacy.budget import Budget, Currency
from mechanisms.privacy.journal import Entry, Journal, MemoryJournal
from mechanisms.privacy.noise import KeySearch, Noise, NoiseSource, Selection, TreeChoice
from mechanisms.privacy.samplers import ExactNoise

Run = Callable[[Path, NoiseSource, Callable[[], Journal], Path], object]
"""Makes a release from a raw file, with a noise source and a maker of journals, in a folder."""
Mechanism = Noise | Selection | KeySearch | TreeChoice


class AuditError(Exception):
    """The product could leak."""


@dataclass(frozen=True)
class _Draw:
    mechanism: Mechanism
    exact: Any
    outcome: Any


def replay_audit(
    run: Run, without: Path, with_person: Path, charge: Budget, delta: float, source: NoiseSource | None = None
) -> None:
    """Raise `AuditError` unless `run` keeps the promise between the two files, within `charge` and `delta`."""
    for first, second, sign in ((without, with_person, 1), (with_person, without, -1)):
        recorder = _Recorder(source or ExactNoise())
        journals: list[MemoryJournal] = []
        with TemporaryDirectory() as recorded, TemporaryDirectory() as replayed:
            run(first, recorder, _keeping(journals), Path(recorded))
            _check_spend(recorder.draws, charge, delta)
            replayer = _Replayer(iter(recorder.draws), sign)
            try:
                run(second, replayer, _expecting(iter(journals)), Path(replayed))
            except AuditError:
                raise
            except Exception as error:
                raise AuditError(f"One person decides whether the run fails: {error!r}") from error
            if replayer.faults:
                raise AuditError(replayer.faults[0])
            if next(replayer.draws, None):
                raise AuditError("The queries differ: the replay asked fewer.")
            _check_same_files(Path(recorded), Path(replayed))


class _Recorder(NoiseSource):
    def __init__(self, source: NoiseSource) -> None:
        self.source = source
        self.draws: list[_Draw] = []

    def add(self, exact: np.ndarray, noise: Noise) -> Any:
        return self._record(noise, exact, self.source.add(exact, noise))

    def select(self, scores: np.ndarray, selection: Selection) -> Any:
        return self._record(selection, scores, self.source.select(scores, selection))

    def name_keys(self, counts: dict[str, int], search: KeySearch) -> Any:
        return self._record(search, counts, self.source.name_keys(counts, search))

    def grow(self, counts: np.ndarray, choice: TreeChoice) -> Any:
        return self._record(choice, counts, self.source.grow(counts, choice))

    def _record(self, mechanism: Mechanism, exact: Any, outcome: Any) -> Any:
        self.draws.append(_Draw(mechanism, exact, outcome))
        return outcome


class _Replayer(NoiseSource):
    """Gives the recorded outcomes, and checks how far the exact values moved. `sign` is 1 if a person was added."""

    def __init__(self, draws: Iterator[_Draw], sign: int) -> None:
        self.draws = draws
        self.sign = sign
        self.faults: list[str] = []  # raised last, since a changed query also moves the sums
        self._sides: dict[str, str] = {}

    def add(self, exact: np.ndarray, noise: Noise) -> Any:
        draw = self._next(noise)
        moved = self._moved(draw, exact)
        l1, l2 = np.abs(moved).sum(), np.sqrt(np.square(moved).sum())
        self._check_side(noise, l1)
        if l1 > noise.sensitivity.l1 or l2 > noise.sensitivity.l2 * (1 + 1e-12):
            self.faults.append(f"A sum moved by {l1:g} in L1 and {l2:g} in L2, past its stated {noise.sensitivity}.")
        return draw.outcome

    def select(self, scores: np.ndarray, selection: Selection) -> Any:
        draw = self._next(selection)
        moved = self._moved(draw, scores)
        if np.abs(moved).max() > selection.sensitivity:
            self.faults.append(f"A score moved past its stated sensitivity of {selection.sensitivity}.")
        if selection.monotonic and moved.min() < 0:
            self.faults.append("A score moved against its stated direction.")
        return draw.outcome

    def name_keys(self, counts: dict[str, int], search: KeySearch) -> Any:
        draw = self._next(search)
        unseen = search.FLOOR - 1
        moved = sum(abs(counts.get(key, unseen) - draw.exact.get(key, unseen)) for key in {*counts, *draw.exact})
        self._check_side(search.noise, moved)
        if moved > search.noise.sensitivity.l1:
            self.faults.append(f"Counts of categories moved by {moved}, past their stated sensitivity.")
        return draw.outcome

    def grow(self, counts: np.ndarray, choice: TreeChoice) -> Any:
        """Every tree's score rises by at most the number of rows added, if the counts moved as added rows would."""
        draw = self._next(choice)
        moved = self._moved(draw, counts).reshape(*counts.shape[:2], -1)
        if moved[..., 0].sum() > choice.selection.sensitivity:
            self.faults.append(f"A tree's score moved past its stated sensitivity of {choice.selection.sensitivity}.")
        if moved.min() < 0 or (moved > moved[..., :1]).any():
            self.faults.append("A tree's score moved against its stated direction.")
        return draw.outcome

    def _check_side(self, noise: Noise, moved: float) -> None:
        if moved and noise.side and self._sides.setdefault(*noise.side) != noise.side[1]:
            self.faults.append(f"One person moved the counts on both sides of the column {noise.side[0]}.")

    def _next(self, mechanism: Mechanism) -> _Draw:
        draw = next(self.draws, None)
        if draw is None or draw.mechanism != mechanism:
            raise AuditError("The queries differ: the replay asked for other noise.")
        return draw

    def _moved(self, draw: _Draw, exact: np.ndarray) -> np.ndarray:
        if exact.shape != draw.exact.shape:
            raise AuditError("The queries differ: an answer has another shape.")
        return np.asarray(self.sign * (exact - draw.exact), dtype=float)


@dataclass
class _ExpectingJournal:
    """Starts empty, so that the curator works out each exact answer again, and insists on the recorded requests."""

    recorded: MemoryJournal
    replayed: MemoryJournal = field(default_factory=MemoryJournal)

    def read(self, step: int) -> Entry | None:
        return self.replayed.read(step)

    def write(self, step: int, entry: Entry) -> Entry:
        if self.recorded.read(step) != entry:
            raise AuditError(f"The queries differ at step {step}.")
        return self.replayed.write(step, entry)


def _keeping(journals: list[MemoryJournal]) -> Callable[[], Journal]:
    def make() -> Journal:
        journals.append(MemoryJournal())
        return journals[-1]

    return make


def _expecting(journals: Iterator[MemoryJournal]) -> Callable[[], Journal]:
    return lambda: _ExpectingJournal(next(journals))


def _check_spend(draws: list[_Draw], charge: Budget, delta: float) -> None:
    """Worked out from the scales that were used, apart from the curator's own meter."""
    mechanisms = [draw.mechanism for draw in draws]
    spend = _composed([(mechanism, _loss(mechanism, charge.currency)) for mechanism in mechanisms])
    searches = [mechanism for mechanism in mechanisms if isinstance(mechanism, KeySearch)]
    risk = _composed([(each, ndtr((each.FLOOR + 1 - each.threshold) / each.noise.scale)) for each in searches])
    if spend > charge.amount or risk > delta:
        raise AuditError(f"The noise used spends {spend:g} and δ {risk:g}, more than the charge.")


def _composed(losses: list[tuple[Mechanism, float]]) -> float:
    """Losses add up, but of a column's sides only the dearest counts. The replay checks that a person moves one."""
    columns: dict[str | None, dict[str | None, list[float]]] = defaultdict(lambda: defaultdict(list))
    for mechanism, loss in losses:
        noise = mechanism.noise if isinstance(mechanism, KeySearch) else mechanism
        column, side = noise.side if isinstance(noise, Noise) and noise.side else (None, None)
        columns[column][side].append(loss)
    return math.fsum(max(map(math.fsum, sides.values())) for sides in columns.values())


def _loss(mechanism: Mechanism, currency: Currency) -> float:
    if isinstance(mechanism, KeySearch):
        return _loss(mechanism.noise, currency)
    if isinstance(mechanism, TreeChoice):
        return _loss(mechanism.selection, currency)
    if mechanism.currency is not currency:
        return math.inf
    if isinstance(mechanism, Selection):
        epsilon = mechanism.sensitivity / mechanism.scale * (1 if mechanism.monotonic else 2)
        return epsilon**2 / 8 if currency is Currency.RHO else epsilon
    if currency is Currency.RHO:
        return (mechanism.sensitivity.l2 / mechanism.scale) ** 2 / 2
    return mechanism.sensitivity.l1 / mechanism.scale


def _check_same_files(first: Path, second: Path) -> None:
    one, other = ({path.name: path.read_bytes() for path in folder.iterdir()} for folder in (first, second))
    if different := sorted(name for name in {*one, *other} if one.get(name) != other.get(name)):
        raise AuditError(f"The releases differ in {', '.join(different)}.")
