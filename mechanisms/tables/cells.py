"""How a column becomes cells: a fine grid measured once, then merged into the few that the model can afford."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import uniform_filter1d

from mechanisms.data.schema import OTHER, Field, Schema
from mechanisms.privacy.curator import Measurement
from mechanisms.privacy.marginals import Axis
from mechanisms.repair import lowered_to
from mechanisms.tables.steps import Ruler

_FALSE_ALARM = 1e-5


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


def fine_axis(schema: Schema, field: Field, cells: int, step: float | None = None) -> Axis:
    """An even grid, with finer cells toward zero for long tails, and cells of their own for zero and the bounds."""
    if field.is_category:
        return Axis(field.name)
    ruler = Ruler.of(schema, field, step)
    first, last = ruler.first, ruler.last
    if last - first < cells:
        return Axis(field.name, ruler.cuts(np.arange(first, last + 1)))
    marks = [*np.linspace(first, last, cells + 1)]
    if not field.is_time:
        origin = min(max(0, first), last)
        near = (last - first) / cells * 2.0 ** np.linspace(-1 - cells / 26, 1, cells // 8)
        marks += [*(origin - near), *(origin + near), first + 1, origin, origin + 1]
    return Axis(field.name, ruler.cuts(np.ceil(marks)))


def coarsen(field: Field, fine: Axis, measured: Measurement, shares: np.ndarray, floor: float, most: int) -> Coarsening:
    """Merge fine cells until most hold the share `floor`, leaving about `most` at most."""
    merged = _pool_rare(shares, floor, 4 * most) if field.is_category else _join_runs(shares, floor, most)
    # Cells that were judged empty say nothing about the cell that they join.
    live = shares > 0
    counts = np.bincount(merged, measured.values * live)
    variances = np.maximum(np.bincount(merged, live), 1) * measured.variance
    return Coarsening(Axis(fine.column, fine.cuts, tuple(merged.tolist())), shares, counts, variances)


def denoise(field: Field, measured: Measurement, rows: float) -> np.ndarray:
    """Shares that sum to one. Missing and "other" values appear only on strong evidence."""
    counts = measured.values.astype(float)
    bar = max(measured.noise.exceeded(_FALSE_ALARM), 0.5)
    possible = np.ones(len(counts), dtype=bool)
    possible[-1] = counts[-1] > bar and not field.constraints.required
    if field.is_category and field.constraints.enum and OTHER not in field.constraints.enum:
        possible[-2] = counts[-2] > bar
    if not field.is_category:
        counts[:-1] = _smooth_faint(counts[:-1], measured.noise.deviation, rows - counts[-1] * possible[-1])
    counts[~possible] = 0
    counts[possible] = lowered_to(counts[possible], rows)
    return counts / counts.sum()


def _smooth_faint(counts: np.ndarray, deviation: float, rows: float) -> np.ndarray:
    """Keep cells that stand out. Give the rest the mean of the narrowest window that does, or else nothing."""
    faint = counts < 3.5 * deviation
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
    mass = shares[:-1].copy()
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
    merged = np.repeat(np.arange(len(mass)), np.diff(starts))
    return np.append(merged, len(mass) if shares[-1] else 0)
