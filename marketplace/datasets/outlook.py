"""What finding a draft's domains will cost, and which columns may not survive it.

It rests on the exact profile, so it is for the provider alone. A suggestion is public only once they declare it.
"""

from dataclasses import dataclass
from decimal import Decimal

from marketplace.datasets.drafts import cost_of_listing, estimate
from marketplace.datasets.models import Dataset, Upload
from marketplace.datasets.presets import Room, room
from marketplace.ledger import allowances
from mechanisms.errors import InputError
from mechanisms.ingest.cells.clocks import local_date
from mechanisms.ingest.profile import ColumnProfile, Profile
from mechanisms.ingest.tables.summing_up import HANDFUL
from mechanisms.ingest.versions.widening import above, below, degree_step, number_step
from mechanisms.listing.foreseen_keys import Foreseen, foresee_keys
from mechanisms.listing.measuring import ListingCost
from mechanisms.listing.review import refuse_hopeless
from mechanisms.schema.fields import Constraints, Field
from mechanisms.schema.model import Schema

_BOUNDS_MARGIN = 3  # bounds that are only just found cut off the tails
_TOLERATED_SHARE = 0.05


@dataclass(frozen=True)
class Risk:
    field: Field
    people: int
    """Those in the commonest category, or those with a value."""
    people_needed: int
    may_be_left_out: bool
    share_unnamed: float
    """The share of people whose category may become "other"."""
    suggestion: Constraints
    withheld: int
    """Categories that are too rare to suggest, or beyond the commonest that a profile keeps."""
    share_grouped: float = 0.0
    """The share of people whose code may become its group."""
    groups: tuple[str, ...] = ()
    """Those that are likely, largest first."""


@dataclass(frozen=True)
class Outlook:
    epsilon: Decimal
    share: float
    largest_order_after: Decimal
    orders_after: list[Room]
    versions: int | None
    """How many the budget will be paced for."""
    version_epsilon: Decimal
    risks: list[Risk]
    smallest_category: int | None
    """About the fewest people whose category is named, if any is to be found."""
    refusal: str
    """Why listing would fail, if the profile shows that it would."""

    @property
    def may_lose_columns(self) -> bool:
        return any(risk.may_be_left_out for risk in self.risks)


def outlook(dataset: Dataset, schema: Schema, profile: Profile) -> Outlook:
    ledger, cost = dataset.ledger, estimate(dataset, schema, profile.people)
    columns = {column.name: column for column in profile.columns}
    paid = cost_of_listing(dataset, schema, profile.people)
    keys = {f.name: foresee_keys(columns[f.name], paid.searches_of(f)) for f in schema.undeclared if f.is_category}
    risks = [
        _category_risk(field, columns[field.name], keys[field.name])
        if field.is_category
        else _bounds_risk(field, columns[field.name], cost.people_needed[field.name], schema)
        for field in schema.undeclared
    ]
    left = max(0, allowances.open_units(ledger) - cost.units)
    versions = dataset.uploads.values_list("versions_planned", flat=True).get(mode=Upload.Mode.FIRST)
    return Outlook(
        epsilon=cost.epsilon,
        share=cost.share,
        largest_order_after=ledger.terms.largest_epsilon(left),
        orders_after=room(ledger.terms, left),
        versions=versions,
        version_epsilon=allowances.even_epsilon(ledger.terms, left, versions or 1),
        risks=[risk for risk in risks if risk],
        smallest_category=max((cost.people_needed[f.name] for f in schema.undeclared if f.is_category), default=None),
        refusal=_refusal(schema, paid, profile.people, columns, keys),
    )


def _refusal(
    schema: Schema, cost: ListingCost, people: int, columns: dict[str, ColumnProfile], keys: dict[str, Foreseen]
) -> str:
    def crowd_of(field: Field) -> int:
        column = columns[field.name]
        if not field.is_category:
            return column.people
        return max([0, *(count for _, count in column.top), *keys[field.name].groups.values()])

    try:
        refuse_hopeless(schema, cost, people, crowd_of)
    except InputError as error:
        return str(error)
    return ""


def _category_risk(field: Field, column: ColumnProfile, keys: Foreseen) -> Risk | None:
    named, grouped = (sum(each.values()) / max(1, column.people) for each in (keys.named, keys.groups))
    if 1 - named <= _TOLERATED_SHARE:
        return None
    common = sorted(name for name, people in column.top if people >= HANDFUL and name.isprintable())
    return Risk(
        field,
        keys.commonest,
        keys.people_needed,
        may_be_left_out=not (named or grouped),
        share_unnamed=max(0.0, 1 - named - grouped),
        suggestion=Constraints(enum=tuple(common) or None),
        withheld=(column.distinct or 0) - len(common),
        share_grouped=min(grouped, 1 - named),
        groups=tuple(sorted(keys.groups, key=keys.groups.__getitem__, reverse=True)),
    )


def _bounds_risk(field: Field, column: ColumnProfile, threshold: int, schema: Schema) -> Risk | None:
    needed = threshold * _BOUNDS_MARGIN
    roles = schema.mobility
    # A box and a period are always offered: they are seldom secret, and records outside found ones are dropped.
    frames = roles is not None and field.name in (roles.time, roles.latitude, roles.longitude)
    if column.people >= needed and not frames:
        return None
    rounded = (_rounded_frame if frames else _rounded_bounds)(field, column, schema)
    suggestion = rounded.model_copy(update=field.constraints.model_dump(exclude_none=True))
    return Risk(field, column.people, needed, column.people < needed, 0.0, suggestion, 0)


def _rounded_frame(field: Field, column: ColumnProfile, schema: Schema) -> Constraints:
    """Whole local days, or round degrees. Wider ones would spread a release over empty days and places."""
    if not column.shared_range:
        return Constraints()
    low, high = column.shared_range
    if field.is_time:
        first, last = (local_date(extreme, schema.zone) for extreme in (low, high))
        return Constraints(minimum=f"{first}T00:00:00", maximum=f"{last}T23:59:59")
    widest = 90 if schema.mobility and field.name == schema.mobility.latitude else 180
    step = degree_step(high - low)
    return Constraints(minimum=max(below(low, step), -widest), maximum=min(above(high, step), widest))


def _rounded_bounds(field: Field, column: ColumnProfile, schema: Schema) -> Constraints:
    """Whole years, or round numbers beyond the range, since each of its ends is one person's value."""
    if not column.shared_range:
        return Constraints()
    low, high = column.shared_range
    if not field.is_number:
        first, last = (str(schema.spell(field.name, extreme))[:4] for extreme in (low, high))
        if field.type == "yearmonth":
            return Constraints(minimum=f"{first}-01", maximum=f"{last}-12")
        end_of_day = "T23:59:59" if field.type == "datetime" else ""
        return Constraints(minimum=f"{first}-01-01", maximum=f"{last}-12-31{end_of_day}")
    step = number_step(high - low or abs(high) or 1)
    spell = int if step >= 1 else float
    return Constraints(minimum=spell(below(low, step) if low else 0), maximum=spell(above(high, step)))
