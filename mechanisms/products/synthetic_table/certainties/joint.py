"""What an owner checks before counting rows in blocks for another node."""

from mechanisms.products.synthetic_table.certainties.query import MAX_WEIGHT, RowsInBlocks
from mechanisms.releases import query_rules
from mechanisms.schema.model import Schema

_MAX_CELLS, _MAX_BLOCKS = 512, 40_000  # of an axis, and of a query
_MAX_MEMBERS = 11_000_000  # the cells of every block's axes, each of which takes 8 bytes while a partition is read
_WORK_OF_A_PASS = 10**8


def _check(query: RowsInBlocks, schema: Schema) -> None:
    query_rules.need(1 <= len(query.blocks) <= _MAX_BLOCKS, f"It needs 1 to {_MAX_BLOCKS:,} blocks.")
    for axis in query.axes:
        query_rules.check_axes([axis], schema)
    sizes = [axis.size(schema) for axis in query.axes]
    query_rules.within("numbers of cells", sizes, 1, _MAX_CELLS)
    query_rules.within("sides' axes", [axis for axis, _ in query.sides], 0, len(sizes) - 1)
    for number, cells in query.sides:
        query_rules.within("sides' cells", cells, 0, sizes[number] - 1)
    query_rules.within("blocks' sides", [side for block in query.blocks for side in block[:2]], 0, len(query.sides) - 1)
    query_rules.within("weights", [weight for _, _, weight in query.blocks], 1, MAX_WEIGHT)
    members = sum(sizes[query.sides[side][0]] for block in query.blocks for side in block[:2])
    query_rules.need(members <= _MAX_MEMBERS, "Its blocks have too many cells.")


def _passes(query: RowsInBlocks) -> int:
    return len(query.axes) + len(query.crossings) + len(query.blocks) * _MAX_CELLS**2 // _WORK_OF_A_PASS


RULES: query_rules.Rules = {RowsInBlocks: query_rules.Rule(("table",), _check, _passes)}
