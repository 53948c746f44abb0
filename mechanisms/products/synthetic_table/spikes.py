"""Single values that many rows share, such as a price of 9.99, found by looking ever closer at well-filled cells."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from mechanisms.privacy.bounding import Bound
from mechanisms.privacy.budget import Budget
from mechanisms.privacy.curator import Measurement, Measurer
from mechanisms.privacy.marginals import Axis, Marginal
from mechanisms.products.synthetic_table.steps import Ruler

_SHARE_FOR_A_COLUMN, _SHARE_FOR_A_LOOK = 0.015, 0.03  # more finds smaller spikes, and leaves less for the rest
_MAX_LOOKS = 4  # more single out a value in a wider range, and each costs a share
_CELLS_FOR_A_COLUMN, _CELLS_FOR_A_LOOK = 8_192, 32_768  # more need fewer looks, and more noise to draw
_MAX_FOLLOWED = 32  # more keep more spikes, and each gets fewer of the next look's cells
_FALSE_ALARM = 1e-5  # a cell: higher finds smaller spikes, and more that are noise alone


@dataclass
class Search:
    """One column's search, which starts from its fine cells and their noisy rows."""

    ruler: Ruler
    spans: list[tuple[int, int, float]]
    """Where to look next: the first mark, one past the last, and the rows."""
    found: dict[int, float] = field(default_factory=dict)
    """By mark, the rows that it has beyond its neighbours'."""

    @classmethod
    def within(cls, ruler: Ruler, axis: Axis, rows: np.ndarray) -> "Search":
        edges = ruler.edges(np.array(axis.cuts)).tolist()
        return cls(ruler, [span for span in zip(edges, edges[1:], rows[:-1], strict=False) if span[1] - span[0] > 1])

    def divide(self, cells: int) -> list[np.ndarray]:
        """The edges of each span's parts."""
        parts = max(cells // len(self.spans), 4)
        return [np.r_[start : end : -((start - end) // parts), end] for start, end, _ in self.spans]

    def narrow(self, divided: list[np.ndarray], axis: Axis, measured: Measurement) -> None:
        starts = self.ruler.edges(np.array(axis.cuts))
        bar = measured.noise.exceeded(_FALSE_ALARM)
        peaks = []
        for edges in divided:
            counts = measured.values[np.searchsorted(starts, edges[:-1])]
            usual = max(0, np.quantile(counts, 0.5, method="lower"))
            for part in np.flatnonzero(counts - usual > max(bar + 4 * usual**0.5, usual)):
                peaks.append((int(edges[part]), int(edges[part + 1]), float(counts[part] - usual)))
        peaks = sorted(peaks, key=lambda peak: -peak[2])[:_MAX_FOLLOWED]
        self.found |= {start: rows for start, end, rows in peaks if end - start == 1}
        self.spans = [peak for peak in peaks if peak[1] - peak[0] > 1]


def find_spikes(curator: Measurer, searches: Mapping[str, Search], bounds: Mapping[str, Bound], budget: Budget) -> None:
    """Carry out each column's search. Only a span that could show a spike is paid for."""
    wide = sum(bool(search.spans) for search in searches.values())
    each = budget.share(min(_SHARE_FOR_A_COLUMN, _SHARE_FOR_A_LOOK / max(wide, 1)))
    for _ in range(_MAX_LOOKS):
        for name, search in searches.items():
            bar = bounds[name].noise(curator.schema, each).exceeded(_FALSE_ALARM)
            search.spans = [span for span in search.spans if span[2] > bar]
        searches = {name: search for name, search in searches.items() if search.spans}
        if not searches:
            break
        cells = min(_CELLS_FOR_A_COLUMN, _CELLS_FOR_A_LOOK // len(searches))
        divided = {name: search.divide(cells) for name, search in searches.items()}
        axes = [Axis(name, searches[name].ruler.cuts(np.concatenate(edges))) for name, edges in divided.items()]
        queries = [Marginal((axis,), bound=bounds[axis.column]) for axis in axes]
        answers = curator.measure_each(queries, [each] * len(axes))
        for axis, measured in zip(axes, answers, strict=True):
            searches[axis.column].narrow(divided[axis.column], axis, measured)
