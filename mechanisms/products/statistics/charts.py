"""What a listing shows of a release, if its provider chooses so: a chart for each measure."""

import csv
import io
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from mechanisms.listing.charts import MOST_CHARTS, Bar, Chart
from mechanisms.products.statistics.files import FILE
from mechanisms.products.statistics.options import StatisticsOptions
from mechanisms.releases.contract import OpenFile
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema
from mechanisms.schema.words import condition_in_words


def charts(open_file: OpenFile, schema: Schema, given: Mapping[str, Any]) -> list[Chart]:
    options = StatisticsOptions.model_validate(given)
    question = options.question(schema)
    spellings = [{inert(label): label or "(missing)" for label in levels.labels} for levels in question.by]
    bars: defaultdict[str, list[Bar]] = defaultdict(list)
    with open_file(FILE) as content:
        lines = csv.reader(io.TextIOWrapper(content, "utf-8", newline=""))
        next(lines)
        for *labels, measure, estimate, low, high in lines:
            group = ", ".join(known.get(label, label) for known, label in zip(spellings, labels, strict=True))
            bars[measure].append(Bar(group or "All", float(estimate), float(low), float(high)))
    by = ", ".join(options.entry_in_words("by", entry) for entry in options.by)
    scope = (f" by {by}" if by else "") + (f", where {condition_in_words(options.where)}" if options.where else "")
    names = {each.name: options.entry_in_words("measures", each.name) for each in question.measures[:MOST_CHARTS]}
    return [Chart.of_first(words[0].upper() + words[1:] + scope, bars[inert(name)]) for name, words in names.items()]
