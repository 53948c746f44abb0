"""A series: a buyer's releases of one question over a data set's versions and periods, however they were bought."""

import csv
import io
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from itertools import islice, pairwise
from typing import Any

from django.http import StreamingHttpResponse

from marketplace.accounts.models import User
from marketplace.core.downloads import csv_download
from marketplace.core.errors import NotFound
from marketplace.orders import queries
from marketplace.orders.alike import same_options
from marketplace.orders.models import Release
from mechanisms.products.registry import find_product
from mechanisms.schema.formulas import inert_cell
from mechanisms.schema.period_spellings import Days
from mechanisms.schema.periods import Period, likely_times

_OWN_COLUMNS = ("version", "first_day", "last_day", "epsilon", "superseded", "release")


@dataclass
class Instalment:
    release: Release
    period: Period | None
    """None if the data has no time."""
    is_superseded: bool = False
    """By another of the same days, from a later version or at a larger ε."""

    @property
    def name(self) -> str:
        return Days(self.period.first, self.period.last).in_words() if self.period else self.version_name

    @property
    def version_name(self) -> str:
        return f"Version {self.release.version.number}"

    @property
    def place(self) -> tuple[date, date, str, int]:
        """Releases of all the data differ by version, since one may add rows and no days."""
        last, first = (self.period.last, self.period.first) if self.period else (date.min, date.min)
        if self.period and self.release.period:
            return last, first, self.period.column, 0
        return last, first, "", self.release.version.number


def releases_beside(user: User, release: Release) -> list[Release]:
    """Those of its series, itself included. A joint or a derived release has no series."""
    queries.require_owner(queries.buyer_of(user), release)
    if release.source_id or release.origin == Release.Origin.JOINT:
        return []
    owned = queries.owned_releases(user).filter(dataset=release.dataset_id, product=release.product, source=None)
    asked = question_of(release)
    measured = owned.exclude(origin=Release.Origin.JOINT)
    return [each for each in measured if same_options(release.product, question_of(each), asked)]


def question_of(release: Release) -> dict[str, Any]:
    return {name: value for name, value in release.options.items() if name != "period"}


def series_of(user: User, release: Release) -> list[Instalment]:
    """In the order of time."""
    if not (releases := releases_beside(user, release)):
        raise NotFound("A joint or a derived release is in no series.")
    series = sorted((Instalment(each, _period_of(each)) for each in releases), key=_rank)
    for earlier, later in pairwise(series):
        is_corrected = earlier.period == later.period and bool(earlier.release.period or later.release.period)
        earlier.is_superseded = earlier.place == later.place or is_corrected
    return series


def download(user: User, release: Release) -> StreamingHttpResponse:
    return csv_download("series.csv", _lines(user, series_of(user, release), table_of(release)))


def table_of(release: Release) -> str | None:
    """The file whose rows the series' CSV holds: the product's first CSV, if it has one."""
    tables = find_product(release.product).tables(release.schema, release.options)
    return next((name for name in tables if name.endswith(".csv")), None)


def _period_of(release: Release) -> Period | None:
    schema = release.version.schema
    if release.period:
        return Period.read(release.period, schema)
    return next((Period.whole(schema, time.name) for time in likely_times(schema)), None)


def _rank(each: Instalment) -> tuple[object, ...]:
    return *each.place[:2], each.release.version.number, each.release.epsilon, each.release.created_at


def _lines(user: User, series: list[Instalment], table: str | None) -> Iterator[list[object]]:
    """Columns are matched by name, since a later version may have more."""
    headers = [list(islice(_rows(user, each.release, table), 1)) for each in series]
    columns = list(dict.fromkeys(name for header in headers for names in header for name in names))
    yield [*_OWN_COLUMNS, *(f"{name} (column)" if name in _OWN_COLUMNS else name for name in columns)]
    for each in series:
        release, days = each.release, (each.period.first, each.period.last) if each.period else ("", "")
        own = [release.version.number, *days, f"{release.epsilon.normalize():f}", each.is_superseded, release.pk]
        rows = _rows(user, release, table)
        names = next(rows, None)
        found: Iterator[Mapping[str, str]] = (dict(zip(names or (), row, strict=False)) for row in rows)
        for row in found if names else [{}]:
            yield [*own, *(row.get(name, "") for name in columns)]


def _rows(user: User, release: Release, table: str | None) -> Iterator[list[str]]:
    """A peer's release may lack the file, or hold anything in it."""
    with suppress(NotFound), queries.open_file(user, release, table or "")[1] as content:
        for row in csv.reader(io.TextIOWrapper(content, "utf-8-sig", errors="replace", newline="")):
            yield [*map(inert_cell, row)]
