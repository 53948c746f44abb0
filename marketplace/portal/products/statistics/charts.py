"""A chart for each measure. One column runs along it, and each combination of the others has a panel."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from marketplace.portal.products import intervals
from marketplace.portal.products.statistics.groups import Group
from mechanisms.products.statistics.options import Measure, Question
from mechanisms.schema.model import Schema

_MOST_MARKS = 1_200  # on a page; more show more groups, and take longer to draw
_MOST_PANELS, _MOST_ROWS = 12, 60  # for one measure; more make the page longer
_MOST_PANELS_IN_ALL, _MOST_ROWS_IN_ALL = 48, 360


@dataclass(frozen=True)
class Charts:
    schema: Schema
    along: int
    in_order: frozenset[str]
    """The labels that are times or ranges. Every other label gets a row."""
    panels: dict[str, list[Group]]

    @classmethod
    def of(cls, groups: list[Group], question: Question, schema: Schema) -> "Charts":
        """Along a time if there is one, or else a number, or else the column of most categories."""
        fields = [schema[levels.grouping.column] for levels in question.by]
        sizes = [len(levels.named) for levels in question.by]
        along = max(
            range(len(fields)),
            key=lambda at: (sizes[at] > 1, not fields[at].is_category, not fields[at].is_number, sizes[at]),
        )
        in_order = frozenset(() if fields[along].is_category else question.by[along].named)
        panels: defaultdict[tuple[str, ...], list[Group]] = defaultdict(list)
        for group in groups:
            panels[group.labels[:along] + group.labels[along + 1 :]].append(group)
        measures, others = len(question.measures), [field.name for field in fields if field is not fields[along]]
        room = _MOST_MARKS // measures if in_order else min(_MOST_ROWS * 2, _MOST_ROWS_IN_ALL // measures)
        length = min(len(groups) // len(panels), room if in_order else min(room, _MOST_ROWS))
        shown = list(panels.items())[: min(room // length, _MOST_PANELS, _MOST_PANELS_IN_ALL // measures)]
        titled = {" · ".join(map("{}: {}".format, others, labels)): each[:length] for labels, each in shown}
        return cls(schema, along, in_order, titled)

    @property
    def groups(self) -> int:
        return sum(map(len, self.panels.values()))

    def draw(self, measure: Measure) -> list[dict[str, Any]]:
        """Its panels share an axis, so that they can be compared."""
        named = {
            title: [(group.labels[self.along], group.interval(measure, self.schema)) for group in groups]
            for title, groups in self.panels.items()
        }
        axis = axis_for(measure, [interval for each in named.values() for _, interval in each])
        drawn = []
        for title, each in named.items():
            ordered = [pair for pair in each if pair[0] in self.in_order]
            rest = [pair for pair in each if pair[0] not in self.in_order]
            series, rows = ordered and intervals.series(ordered, axis), rest and intervals.rows(rest, axis)
            drawn.append({"title": title, "series": series, "rows": rows})
        return drawn


def axis_for(measure: Measure, found: list[intervals.Interval]) -> intervals.Axis:
    return intervals.Axis.fitting(found, with_zero=measure.kind in ("rows", "people", "sum"))
