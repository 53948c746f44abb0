"""How a column becomes cells: a fine grid measured once, then merged into the few that the model can afford."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import uniform_filter1d

from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.marginals import Axis
from mechanisms.products.shared.noisy_counts import lowered_to
from mechanisms.products.synthetic_table.steps import Ruler
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.model import Schema

_FALSE_ALARM = 1e-5  # a cell: higher keeps rarer values, and more that are noise alone
_CLEAR = 3.5  # in deviations
_SLOWEST_FADING = 0.7  # a cell: higher draws longer tails, and invents more rows in them
_FADING = 0.4  # what each cell of a tail is expected to hold, beside the one before


@dataclass(frozen=True)
class Coarsening:
    axis: Axis
    fine_shares: np.ndarray
    """The denoised share of rows in each fine cell."""
    counts: np.ndarray
    variances: np.ndarray

    @property
    def shares(self) -> np.ndarray:
        return np.bincount(self.axis.merged, self.fine_shares)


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
        origin = min(max(0, first), last)
        near = (last - first) / cells * 2.0 ** np.linspace(-1 - cells / 26, 1, cells // 8 if outlined is None else 0)
        marks += [*(origin - near), *(origin + near), first + 1, last, origin, origin + 1]
    return Axis(field.name, ruler.cuts(np.ceil(marks)), codes=codes)


def coarsen(field: Field, fine: Axis, measured: Measurement, shares: np.ndarray, floor: float, most: int) -> Coarsening:
    """Merge fine cells until most hold the share `floor`, leaving about `most` at most."""
    if field.is_category:
        merged = _pool_rare(shares, floor, 4 * most)
    else:
        runs, apart = _join_runs(shares[: len(fine.cuts) + 1], floor, most), shares[len(fine.cuts) + 1 :] > 0
        merged = np.r_[runs, (runs[-1] + np.cumsum(apart)) * apart]  # codes and missing keep a cell each, if they occur
    # Cells that were judged empty say nothing about the cell that they join.
    live = shares > 0
    counts = np.bincount(merged, measured.values * live)
    variances = np.maximum(np.bincount(merged, live), 1) * measured.variance
    return Coarsening(replace(fine, merged=tuple(merged.tolist())), shares, counts, variances)


def denoise(field: Field, axis: Axis, measured: Measurement, rows: float, outlined: bool) -> np.ndarray:
    """Shares that sum to one. Missing and "other" values appear only on strong evidence."""
    counts = measured.values.astype(float)
    bar = max(measured.noise.exceeded(_FALSE_ALARM), 0.5)
    possible = np.ones(len(counts), dtype=bool)
    possible[-1] = counts[-1] > bar and not field.constraints.required
    if field.is_category and field.constraints.enum and OTHER not in field.constraints.enum:
        possible[-2] = counts[-2] > bar
    if not field.is_category:
        ranges = len(axis.cuts) + 1
        deviation, present = measured.noise.deviation, rows - counts[ranges:] @ possible[ranges:]
        if outlined:
            counts[:ranges] = _fade_faint(counts[:ranges], deviation)
        else:
            smooth = _smooth_faint(counts[:ranges], deviation, present)
            counts[:ranges] = _run_on(smooth, counts[:ranges], deviation) if field.is_number else smooth
    counts[~possible] = 0
    counts[possible] = lowered_to(counts[possible], rows)
    return counts / counts.sum()


def _fade_faint(counts: np.ndarray, deviation: float) -> np.ndarray:
    """For cells that an outline has shared out. Outward from the crowd, each leans on a fraction of the one before."""
    around = uniform_filter1d(np.minimum(counts, 2 * _CLEAR * deviation), 3, mode="constant")
    crowd = np.flatnonzero((around > 2 * deviation) & (counts > deviation))
    first, last = crowd[[0, -1]] if len(crowd) else [int(counts.argmax())] * 2
    faded = counts.copy()
    for at in [*range(first, last + 1), *range(first - 1, -1, -1), *range(last + 1, len(counts))]:
        if counts[at] < _CLEAR * deviation:
            before = faded[at + 1 if at < first else at - 1]
            prior = max(around[at], 0) if first <= at <= last else _FADING * min(before, 4 * deviation)
            faded[at] = _leaning(counts[at], prior, deviation)
    return faded


def _run_on(smooth: np.ndarray, counts: np.ndarray, deviation: float) -> np.ndarray:
    """Counts that were falling until noise hid them go on falling. Cut short, a tail would pile up in its last cell."""
    clear = np.flatnonzero(counts >= _CLEAR * deviation)
    last = int(clear.max(initial=0))
    if last < 2 or not counts[last - 2] > counts[last - 1] > counts[last] or counts[last] > 2 * _CLEAR * deviation:
        return smooth
    ratio, faded = min(math.sqrt(counts[last] / counts[last - 2]), _SLOWEST_FADING), smooth.copy()
    for at in range(last + 1, len(counts)):
        faded[at] = max(smooth[at], _leaning(counts[at], ratio * faded[at - 1], deviation))
    return faded


def _leaning(count: float, prior: float, deviation: float) -> float:
    """A noisy count, drawn toward a guess that may be off by as much as its own size."""
    return max(prior + (count - prior) * prior**2 / (prior**2 + deviation**2), 0)


def _smooth_faint(counts: np.ndarray, deviation: float, rows: float) -> np.ndarray:
    """Keep cells that stand out. Give the rest the mean of the narrowest window that does, or else nothing."""
    faint = counts < _CLEAR * deviation
    if faint.all():
        return uniform_filter1d(counts, 9, mode="reflect")
    smooth = np.where(faint, 0, counts)
    open_cells = faint.copy()
    for width in (3, 7, 15, 31):
        cells = np.maximum(uniform_filter1d(open_cells * 1.0, width, mode="constant") * width, 1)
        mean = uniform_filter1d(counts * open_cells, width, mode="constant") * width / cells
        clear = open_cells & (mean > 2.5 * deviation / np.sqrt(cells))
        smooth[clear] = mean[clear]
        open_cells &= ~clear
    # Rows still unaccounted for lie in a thin tail. Were they dropped, a spike at zero would grow in their place.
    lost = rows - smooth.sum()
    tail = uniform_filter1d(smooth * faint, 15, mode="constant") * open_cells
    if tail.sum() < 1 and lost > 3 * deviation * np.sqrt(np.count_nonzero(~faint)):
        tail = np.maximum(uniform_filter1d(counts * faint, 31, mode="constant"), 0) * open_cells
    if lost > 0 and tail.sum() >= 1:
        smooth += lost * np.where(tail > 1e-6, tail, 0) / tail.sum()
    return smooth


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
