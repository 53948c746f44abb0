"""How a column becomes cells: a fine grid measured once, then merged into the few that the model can afford."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import block_diag

from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.marginals import Axis
from mechanisms.products.shared.noisy_counts import lowered_to
from mechanisms.products.synthetic_table.densities import smoothed
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.model import Schema

_FALSE_ALARM = 1e-5  # a cell: higher keeps rarer values, and more that are noise alone
_TRACE = 0.02  # in deviations; a cell that is expected to hold less is left empty
_LEAST_DEVIATION = 0.3  # in rows; less would only strain the curve's arithmetic


@dataclass(frozen=True)
class Coarsening:
    axis: Axis
    fine_shares: np.ndarray
    """The denoised share of rows in each fine cell."""
    counts: np.ndarray
    variances: np.ndarray
    ruler: Ruler | None = None

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.axis.merged, self.fine_shares)

    @property
    def ordered(self) -> int:
        """How many of the first cells lie along the number line."""
        return self.axis.merged[len(self.axis.cuts)] + 1 if self.axis.cuts else 0

    def in_runs(self, most: int) -> Axis:
        """With neighbours on the number line joined, until at most so many are left."""
        if self.ordered <= most:
            return self.axis
        runs = _join_runs(self.shares[: self.ordered], 0, most)
        joined = np.r_[runs, runs[-1] + 1 + np.arange(len(self.shares) - self.ordered)]
        return replace(self.axis, merged=tuple(joined[list(self.axis.merged)].tolist()))

    def regrouping(self, other: Axis) -> np.ndarray | None:
        """The share of each cell's rows (columns) that lies in each cell of `other` (rows), if that can be told."""
        within = np.eye(len(self.fine_shares))
        if other.cuts != self.axis.cuts:
            if not self.ruler:
                return None
            own, edges = (self.ruler.edges(np.array(axis.cuts)) for axis in (self.axis, other))
            below = np.clip((edges[:, None] - own[:-1]) / np.maximum(np.diff(own), 1), 0, 1)
            within = block_diag(np.diff(below, axis=0), np.eye(len(other.codes) + 1))
        held = pooling(range(len(within.T)), self.axis.merged) * (self.fine_shares + 1e-12)
        pool = pooling(range(len(within)), other.merged) @ within @ held.T / held.sum(axis=1)
        return np.asarray(pool, np.float32)


def pooling(merged: Sequence[int] | np.ndarray, coarser: Sequence[int]) -> np.ndarray:
    """The matrix that adds the cells of one merging of a fine grid into those of a coarser one."""
    pool = np.zeros((max(coarser) + 1, max(merged) + 1), np.float32)
    pool[list(coarser), list(merged)] = 1
    return pool


def fine_axis(
    schema: Schema, field: Field, cells: int, step: float | None = None, outlined: np.ndarray | None = None
) -> Axis:
    """A grid on an outline's marks, or else an even one that is finer toward zero. Zero has a cell of its own."""
    if field.is_category:
        return Axis(field.name)
    ruler = Ruler.of(schema, field, step)
    first, last = ruler.first, ruler.last
    codes = tuple(schema.codes(field.name))
    if last - first < cells:
        return Axis(field.name, ruler.cuts(np.arange(first, last + 1)), codes=codes)
    marks = [*(np.linspace(first, last, cells + 1) if outlined is None else outlined)]
    if field.is_number:
        origin = ruler.origin
        near = (last - first) / cells * 2.0 ** np.linspace(-1 - cells / 26, 1, cells // 8 if outlined is None else 0)
        marks += [*(origin - near), *(origin + near), first + 1, last, origin, origin + 1]
    return Axis(field.name, ruler.cuts(np.ceil(marks)), codes=codes)


def coarsen(
    field: Field, fine: Axis, measured: Measurement, shares: np.ndarray, floor: float, most: int, rows: float
) -> Coarsening:
    """Merge fine cells until most hold the share `floor`, leaving about `most` at most."""
    if field.is_category:
        merged = _pool_rare(shares, floor, 4 * most)
    else:
        runs, apart = _join_runs(shares[: len(fine.cuts) + 1], floor, most), shares[len(fine.cuts) + 1 :] > 0
        merged = np.r_[runs, (runs[-1] + np.cumsum(apart)) * apart]  # codes and missing keep a cell each, if they occur
    # Cells that were judged empty say nothing about the cell that they join.
    live = shares > 0
    counts = np.bincount(merged, measured.values * live if field.is_category else shares * rows)
    variances = np.maximum(np.bincount(merged, live), 1) * measured.variance
    return Coarsening(replace(fine, merged=tuple(merged.tolist())), shares, counts, variances)


def denoise(field: Field, axis: Axis, measured: Measurement, rows: float, ruler: Ruler | None) -> np.ndarray:
    """Shares that sum to one. Missing and "other" values appear only on strong evidence."""
    counts, deviation = measured.values.astype(float), max(measured.noise.deviation, _LEAST_DEVIATION)
    bar = max(measured.noise.exceeded(_FALSE_ALARM), 0.5)
    possible = np.ones(len(counts), dtype=bool)
    possible[-1] = counts[-1] > bar and not field.constraints.required
    if field.is_category and field.constraints.enum and OTHER not in field.constraints.enum:
        possible[-2] = counts[-2] > bar
    counts[~possible] = 0
    if ruler:
        ranges = len(axis.cuts) + 1
        edges, present = ruler.edges(np.array(axis.cuts)), rows - counts[ranges:].sum()
        counts[:ranges] = smoothed(counts[:ranges], deviation, edges, ruler.origin, present)
        counts[counts < _TRACE * deviation] = 0
        # Rows too many or too few are the faint cells' as much as the full ones', or a spike would take them all.
        doubt = np.minimum(counts, deviation)
        counts += doubt * np.clip((rows - counts.sum()) / max(doubt.sum(), 1), -1, 1)
    counts[possible] = lowered_to(counts[possible], rows)
    return (counts / counts.sum()).round(12)  # so that processors whose sums differ in the last bit merge alike


def _pool_rare(shares: np.ndarray, floor: float, most: int) -> np.ndarray:
    """Common categories keep a cell each, and the rest share one."""
    rank = np.argsort(np.argsort(-shares, kind="stable"))
    common = (shares > 0) & ((shares >= floor) & (rank < most) | (rank == 0))
    pool = common.sum() if shares[~common].any() else 0
    return np.where(common, np.cumsum(common) - 1, pool)


def _join_runs(shares: np.ndarray, floor: float, most: int) -> np.ndarray:
    """Join neighbours, cheapest first. The cost is rows × width, so spikes and long tails both keep their place."""
    mass = shares.copy()
    starts = np.arange(len(mass) + 1)
    while len(mass) > 1:
        joined = mass[:-1] + mass[1:]
        lighter = np.minimum(mass[:-1], mass[1:])
        if len(mass) <= most and lighter.min() >= floor:
            break
        cost = mass[:-1] * mass[1:] / (joined + 1e-12) * (starts[2:] - starts[:-2]) ** 0.5
        pair = int(np.argmin(cost if len(mass) > most else np.where(lighter < floor, cost, np.inf)))
        mass[pair] = joined[pair]
        mass, starts = np.delete(mass, pair + 1), np.delete(starts, pair + 1)
    return np.repeat(np.arange(len(mass)), np.diff(starts))
