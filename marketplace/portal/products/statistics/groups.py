"""The lines of a release's files, gathered by group."""

from typing import NamedTuple

from marketplace.portal.products.files import OwnedFiles
from marketplace.portal.products.intervals import Interval
from mechanisms.products.shared.group_sums import MAX_GROUPS
from mechanisms.products.statistics.files import is_mostly_noise
from mechanisms.products.statistics.options import Measure, Question, StatisticsOptions
from mechanisms.schema.formulas import inert
from mechanisms.schema.model import Schema

MISSING, NOISE = "(missing)", "mostly noise"


class Group(NamedTuple):
    labels: tuple[str, ...]
    figures: dict[Measure, list[str]]

    def interval(self, measure: Measure, schema: Schema) -> Interval:
        estimate, low, high = map(float, self.figures[measure])
        return Interval(estimate, low, high, NOISE if is_mostly_noise(measure, estimate, low, high, schema) else "")


def read_groups(files: OwnedFiles, name: str, question: Question, most: int = MAX_GROUPS) -> list[Group]:
    """With labels as the data set spells them, and not as they were made safe for a spreadsheet."""
    measures = {inert(each.name): each for each in question.measures}
    spellings = [{inert(label): label or MISSING for label in levels.labels} for levels in question.by]
    groups: list[Group] = []
    for line in files.rows(name, most * len(measures))[1:]:
        measure = measures[line[-4]]
        if not groups or measure in groups[-1].figures:
            labels = tuple(known.get(label, label) for known, label in zip(spellings, line[:-4], strict=True))
            groups.append(Group(labels, {}))
        groups[-1].figures[measure] = line[-3:]
    return groups


def name_of(measure: Measure) -> str:
    return StatisticsOptions.entry_in_words("measures", measure.name)


def title_of(measure: Measure) -> str:
    name = name_of(measure)
    return name[0].upper() + name[1:]
