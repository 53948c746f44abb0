"""What the exact data says of a listing, before and after it. This is for the provider alone, and costs nothing."""

from collections.abc import Callable
from functools import partial

import numpy as np

from mechanisms.geo.traces import Traces
from mechanisms.listing.domains.queries import PeopleByRange
from mechanisms.listing.domains.wide import crowding, wide_edges
from mechanisms.listing.foreseen_keys import CATEGORY_MARGIN, fills_a_group
from mechanisms.listing.measuring import ListingCost, advice, refuse_if_unlistable
from mechanisms.privacy.keys import Keys
from mechanisms.privacy.mapping import ThreadMapper
from mechanisms.privacy.queries import HeadCount
from mechanisms.schema.fields import OTHER, Field
from mechanisms.schema.model import Schema
from mechanisms.schema.prefixes import LEVELS
from mechanisms.storage.partition import Partition
from mechanisms.wording import counted, listed, quoted

_WORTH_TELLING = 0.0005  # of the rows: lower tells of smaller losses, in a longer list


def foresee(data: ThreadMapper, cost_for: Callable[[int], ListingCost]) -> ListingCost:
    """About what listing will cost. It refuses one that would fail."""
    people = int(data.sums([HeadCount()])[0]) if data.schema.undeclared else 0
    cost = cost_for(people)
    refuse_hopeless(data.schema, cost, people, partial(_crowd, data, cost))
    return cost


def refuse_hopeless(schema: Schema, cost: ListingCost, people: int, crowd_of: Callable[[Field], int]) -> None:
    """A column's crowd is the people in its commonest category or group, or those whose numbers lie close together."""
    causes = {}
    for field in schema.undeclared:
        crowd = crowd_of(field)
        if crowd < cost.people_needed(field) * (CATEGORY_MARGIN if field.is_category else 1):
            causes[field.name] = _cause(schema, field, cost, people, crowd)
        elif not schema.mobility:
            return
    refuse_if_unlistable(schema, causes)


def _crowd(data: ThreadMapper, cost: ListingCost, field: Field) -> int:
    if field.is_category:
        commonest = max(data.key_counts(Keys(field.name)).values(), default=0)
        if commonest < cost.people_needed(field) * CATEGORY_MARGIN:
            group = max(data.key_counts(Keys(field.name, LEVELS - 1)).values(), default=0)
            commonest = group if fills_a_group(group, cost.searches_of(field)) else commonest
        return commonest or int(any(data.each(lambda partition: len(partition.one_category_each(field.name)))))
    return crowding(data.sums([PeopleByRange(field.name, tuple(wide_edges(data.schema, field)))])[0])


def _cause(schema: Schema, field: Field, cost: ListingCost, people: int, crowd: int) -> str:
    if not crowd:
        return f"Column {quoted(field.name)} has no value that can be read. Check its type, or leave it out."
    if schema.person and people < cost.people_needed(field):
        few = f"The column {quoted(schema.person)} gives only {counted(people, 'person')}."
        first = field == schema.undeclared[0]
        return f"{few} If it is not the person, choose another. {advice(field, cost)}" if first else advice(field, cost)
    return f"{advice(field, cost)} It has {crowd:,}."


def describe_cuts(data: ThreadMapper, found: list[str]) -> list[str]:
    """What the domains of the `found` columns leave out. `data` has the listed schema."""
    schema = data.schema
    fields = [field for field in schema.columns if field.name in found]
    if not fields:
        return []
    if schema.mobility:
        rows, inside = np.sum(list(data.each(_rows_inside)), axis=0)
        outside = f"{counted(rows - inside, schema.mobility.row_noun)} ({1 - inside / rows:.1%})"
        way_out = " Declare wider ones to take these in." if inside < rows else ""
        return [f"Of those, the box and the period that were found leave out {outside}.{way_out}"]
    rows, *cuts = np.sum(list(data.each(partial(_cut_off, fields))), axis=0)
    return [_describe_groups(data, field, rows) for field in fields if field.prefix_groups] + [
        f"Column {quoted(field.name)}: {counted(cut, 'value')} ({cut / rows:.1%}) {_fate(schema, field)}."
        for field, cut in zip(fields, cuts, strict=True)
        if cut >= _WORTH_TELLING * rows
    ]


def _rows_inside(partition: Partition) -> tuple[int, int]:
    traces = Traces.of(partition)
    return partition.rows, len(traces.time) // traces.records_a_row


def _describe_groups(data: ThreadMapper, field: Field, rows: int) -> str:
    places = [field.categories.index(group) for group in field.prefix_groups]
    held = sum(data.each(lambda partition: int(np.isin(partition.codes(field.name), places).sum())))
    return (
        f"Column {quoted(field.name)}: {counted(held, 'value')} ({held / rows:.1%}) are codes too rare to be named, "
        f"and count as their group: {listed(list(field.prefix_groups))}."
    )


def _cut_off(fields: list[Field], partition: Partition) -> list[int]:
    return [partition.rows, *(int(partition.is_cut_off(field.name).sum()) for field in fields)]


def _fate(schema: Schema, field: Field) -> str:
    if field.is_category:
        return f'are of categories too rare to be named, and count as "{OTHER}"'
    low, high = (schema.spell(field.name, end) for end in schema.limits(field.name))
    return f"lie outside the bounds that were found, {low} to {high}, and count as the nearer one"
