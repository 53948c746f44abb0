"""What the page of a `statistics` release shows, read from the release's own files."""

from typing import Any

from marketplace.portal.products import intervals
from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.statistics.charts import Charts, axis_for
from marketplace.portal.products.statistics.groups import MISSING, NOISE, Group, name_of, read_groups, title_of
from marketplace.portal.products.words import joined
from mechanisms.products.statistics.files import FILE, TOTALS
from mechanisms.products.statistics.options import Question, StatisticsOptions
from mechanisms.schema.model import Schema
from mechanisms.schema.words import condition_in_words

_MOST_ROWS, _MOST_CELLS = 200, 1_200  # of a table; more take longer to draw
_MUCH_CUT_OFF = 0.05


def context(files: OwnedFiles) -> dict[str, Any]:
    schema, options = files.schema, StatisticsOptions.model_validate(files.release.options)
    question = options.question(schema)
    groups, totals = (read_groups(files, name, question) for name in (FILE, TOTALS))
    shares = files.release.stated.shares_cut_off or {}
    cut_off = [(each, shares[each.name]) for each in question.measures if shares.get(each.name, 0) >= _MUCH_CUT_OFF]
    return _charts(groups, question, schema) | {
        "measures": joined([f"the {name_of(each)}" for each in question.measures]),
        "by": joined([options.entry_in_words("by", entry) for entry in options.by]),
        "where": condition_in_words(options.where),
        "columns": [levels.grouping.column for levels in question.by],
        "groups": _table(groups, schema),
        "totals": _table(totals, schema) if question.by and totals else None,
        "without_total": joined(
            [f"the {name_of(each)}" for each in question.measures if totals and each not in totals[0].figures], "or"
        ),
        "has_missing": any(MISSING in group.labels for group in groups),
        "cut_off": joined([f"{share:.0%} for the {name_of(each)}" for each, share in cut_off]),
        "caveat": NOISE,
    }


def _charts(groups: list[Group], question: Question, schema: Schema) -> dict[str, Any]:
    if question.by:
        charts = Charts.of(groups, question, schema)
        return {
            "charts": [{"title": title_of(each), "panels": charts.draw(each)} for each in question.measures],
            "along": question.by[charts.along].grouping.column,
            "charted": charts.groups,
        }
    found = {each: groups[0].interval(each, schema) for each in question.measures}
    alone = {each: intervals.rows([(one.figures[0], one)], axis_for(each, [one])) for each, one in found.items()}
    return {"charts": [{"title": title_of(each), "panels": [{"rows": rows}]} for each, rows in alone.items()]}


def _table(groups: list[Group], schema: Schema) -> dict[str, Any]:
    measures = list(groups[0].figures)
    shown = groups[: min(_MOST_ROWS, _MOST_CELLS // len(measures))]
    return {
        "measures": [title_of(each) for each in measures],
        "rows": [(group.labels, [group.interval(each, schema) for each in measures]) for group in shown],
        "count": len(groups),
    }
