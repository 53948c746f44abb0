"""The queries that an owner answers for a joint order, each with its check."""

from mechanisms.products.clusters.offsets import LENGTH_STEPS, OFFSET_UNITS, Offsets
from mechanisms.products.clusters.options import MAX_COLUMNS, numeric_columns
from mechanisms.releases.query_rules import HEAD_COUNT, Rule, Rules, check_columns, need, within
from mechanisms.schema.model import Schema

_MAX_CENTRES = 400
_SHORTEST, _LONGEST = 1e-6, 1e6  # in the scaled space, where single precision neither overflows nor vanishes


def _offsets(query: Offsets, schema: Schema) -> None:
    check_columns(query.columns, schema, MAX_COLUMNS)
    numeric = numeric_columns(schema)
    usable = query.columns == numeric if schema.mobility else set(query.columns) <= set(numeric)
    need(usable, "Its columns must be number columns, or else the latitude and then the longitude.")
    need(1 <= len(query.centres) <= _MAX_CENTRES, f"It needs 1 to {_MAX_CENTRES} centres.")
    need(len(query.radii) == len(query.centres), "It needs one radius for each centre.")
    for centre in query.centres:
        need(len(centre) == len(query.columns), "Each centre needs one value for each column.")
        within("centres", centre, -_LONGEST, _LONGEST)
    within("radii", query.radii, _SHORTEST, _LONGEST)
    within("units", (query.count_units, query.length_units), 0, OFFSET_UNITS)
    need(query.length_units % LENGTH_STEPS == 0, f"Its length_units must be a multiple of {LENGTH_STEPS}.")


def _passes_for_offsets(query: Offsets) -> int:
    """The points are copied, and then compared with many centres at a time."""
    return len(query.columns) * (3 + len(query.centres) // 200)


RULES: Rules = {**HEAD_COUNT, Offsets: Rule(("table", "mobility"), _offsets, _passes_for_offsets)}
