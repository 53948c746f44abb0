"""What ingest would store, summed up for the provider alone: all of it is exact, and none of it is private."""

from collections import Counter
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pydantic

from mechanisms.ingest.advice.place_advice import POINTS_SHOWN
from mechanisms.ingest.cells.source import File
from mechanisms.ingest.locations.records import Locations
from mechanisms.ingest.people.person_check import doubt_person
from mechanisms.ingest.people.travellers import doubt_traveller
from mechanisms.ingest.steps import Crew
from mechanisms.ingest.tables import parts, staging
from mechanisms.ingest.tables.breaches import describe_breaches
from mechanisms.ingest.tables.capping import cap_rows
from mechanisms.ingest.tables.rows import Share, StagedRows, sql_name, sql_names, staged_rows
from mechanisms.ingest.tables.storing import write_partitions
from mechanisms.ingest.tables.summing_up import sum_up
from mechanisms.ingest.tables.table_size import TableSize
from mechanisms.ingest.workspace import Scratch, scratch_space
from mechanisms.schema.fields import Field
from mechanisms.schema.model import Schema, is_text
from mechanisms.schema.number_line import FieldType
from mechanisms.schema.prefixes import LEVELS, groups_at, is_code

Cell = str | float | None
FIRST_ROWS = 10
TOP_CATEGORIES = 200
MOST_TOLD_APART = 20_000_000  # rows; more would fill the disk to count their different numbers
_CELLS_A_QUERY = 1_000_000  # more takes fewer queries, and more of DuckDB's memory
_MOST_CODES = 200_000  # that are summed into groups; more foresees the groups of more postcodes, in more memory
_ONE_PERSON = (
    "All of it is one person's. A release hides each person, so it would hold only noise. "
    "Add other people's data, or check the person column."
)


class ColumnProfile(pydantic.BaseModel):
    name: str
    type: FieldType
    people: int
    """People with a value."""
    missing: int
    """Kept rows with no value, for whatever reason."""
    unreadable: int
    """Values in the file that were read as missing."""
    distinct: int | None
    """Numbers are not told apart in more than `MOST_TOLD_APART` rows."""
    minimum: float | None
    maximum: float | None
    shared_range: tuple[float, float] | None = None
    """The values that a handful of people reach, from below and from above. An axis has both ends of trips."""
    top: list[tuple[str, int]]
    """Categories with their numbers of people, commonest first."""
    pairs: int = 0
    """Of a column with codes whose categories are to be found: people, counted under each of their values."""
    pairs_of_codes: int = 0
    prefixes: list[list[tuple[str, int]]] = []
    """At each level, the largest groups of those codes, with their people counted in the same way."""


class Profile(pydantic.BaseModel):
    rows: int
    people: int
    notes: list[str]
    columns: list[ColumnProfile]
    """One for each field, the person too."""
    first_rows: list[list[str]]
    """As they were read, in the order of `columns`. Missing is empty."""
    repeating_ids: list[str]
    """Where the schema has no person: the file's columns that look like one, and repeat."""
    person_doubt: str = ""
    """What speaks against the schema's choice of person, or of none."""
    points: list[tuple[float, float]] = []
    """Of location data: the latitude and longitude of some records, from all over the file."""
    breaches: list[str] = []
    """How many rows break each rule, and how many people vary in each fixed column."""


def profile(source: File, schema: Schema, towers: Path | None = None, crew: Crew | None = None) -> Profile:
    with TemporaryDirectory(prefix="stoa-") as folder, scratch_space() as scratch:
        if schema.mobility:
            locations = Locations(source, schema, towers)
            partitions, staged = locations.store(Path(folder), crew=crew)
            notes, doubt = staged.notes, doubt_traveller(locations.table, schema, *locations.kept)
            (rows, people), first_rows = locations.kept, _first_stored(partitions)
        else:
            size = TableSize(source)
            table = staging.open_plain_table(size.source, schema, towers)
            with staged_rows(schema) as held:
                staged = parts.stage(table, held, size, crew=crew)
                doubt = doubt_person(table, held)
                notes = staged.notes + cap_rows(held)
                (rows, people), first_rows = held.count(), _first_read(held)
                partitions = write_partitions(held, Path(folder))
        scratch.db.read_parquet(list(map(str, partitions)), hive_partitioning=False).create_view("stored")
        scratch.db.execute(f"CREATE VIEW staged AS FROM stored AS renamed({', '.join(sql_names(schema))})")
        return Profile(
            rows=rows,
            people=people,
            notes=[*notes, _ONE_PERSON] if schema.person and people == 1 else notes,
            columns=_columns(schema, partitions, scratch, rows, staged.unreadable),
            first_rows=[
                [_spelt(value, field, schema) for value, field in zip(row, schema.fields, strict=True)]
                for row in first_rows
            ],
            repeating_ids=doubt.columns if doubt and not schema.person else [],
            person_doubt=doubt.message if doubt else "",
            points=_points(schema, scratch),
            breaches=describe_breaches(schema, partitions),
        )


def _points(schema: Schema, scratch: Scratch) -> list[tuple[float, float]]:
    if not (roles := schema.mobility):
        return []
    time = sql_name(schema, roles.time)
    ends = list(zip(*map(schema.sharing_bounds, (roles.latitude, roles.longitude)), strict=True))
    points = []
    for axes in ends:
        place, most = ", ".join(sql_name(schema, name) for name in axes), POINTS_SHOWN // len(ends)
        points += scratch.rows(f"SELECT {place} FROM staged ORDER BY hash({time}, {place}) LIMIT {most}")
    return points


def _first_stored(partitions: list[Path]) -> list[list[Cell]]:
    found: list[list[Cell]] = []
    for partition in partitions[:FIRST_ROWS]:
        with pq.ParquetFile(partition) as file:
            found += [list(row.values()) for row in next(file.iter_batches(FIRST_ROWS)).to_pylist()]
    return found[:FIRST_ROWS]


def _first_read(rows: StagedRows) -> list[list[Cell]]:
    def firsts(share: Share) -> list[dict[str, Any]]:
        """The slices follow the file, though each is in an order of its own."""
        found: list[dict[str, Any]] = []
        for each in share.slices():
            found += each.take(np.argsort(each["line"])[:FIRST_ROWS]).to_pylist()
            if len(found) >= FIRST_ROWS:
                break
        return found

    first = sorted(chain.from_iterable(rows.each_share(firsts)), key=lambda row: row["line"])[:FIRST_ROWS]
    return [[row[name] for name in sql_names(rows.schema)] for row in first]


def _columns(
    schema: Schema, partitions: list[Path], scratch: Scratch, rows: int, unreadable: dict[str, int]
) -> list[ColumnProfile]:
    summed = sum_up(partitions, schema, scratch)
    query = f"SELECT position, count(*), arg_min((value, people), (-people, value), {TOP_CATEGORIES}) FROM texts"
    texts = {position: rest for position, *rest in scratch.rows(f"{query} GROUP BY position")}
    numbers, found = _distinct_numbers(schema, scratch, rows), {}
    for position, (field, sums) in enumerate(zip(schema.fields, summed, strict=True)):
        distinct, top = texts.get(position, (numbers.get(sql_name(schema, field.name), 0), []))
        found[field.name] = ColumnProfile(
            name=field.name,
            type=field.type,
            people=sums.people,
            missing=rows - sums.values,
            unreadable=unreadable[field.name],
            distinct=sums.people if field.name == schema.person else distinct,
            minimum=min(sums.lows, default=None),
            maximum=max(sums.highs, default=None),
            shared_range=sums.shared_range,
            top=top,
        )
    for field in schema.columns:
        if ends := [end for name in schema.sharing_bounds(field.name) for end in found[name].shared_range or ()]:
            found[field.name] = found[field.name].model_copy(update={"shared_range": (min(ends), max(ends))})
    for field in schema.undeclared:
        if is_code(pa.array([name for name, _ in found[field.name].top], pa.string())).any():
            found[field.name] = _with_prefixes(found[field.name], schema.fields.index(field), scratch)
    return [found[field.name] for field in schema.fields]


def _distinct_numbers(schema: Schema, scratch: Scratch, rows: int) -> dict[str, int | None]:
    """Short columns are counted together, since in a wide table the time goes to starting queries."""
    keys = [key for key, field in zip(sql_names(schema), schema.fields, strict=True) if not is_text(field, schema)]
    if rows > MOST_TOLD_APART:
        return dict.fromkeys(keys)
    together, found = max(1, _CELLS_A_QUERY // max(rows, 1)), dict[str, int | None]()
    for start in range(0, len(keys), together):
        columns = ", ".join(keys[start : start + together])
        cells = f"(FROM (SELECT {columns} FROM staged) UNPIVOT (value FOR key IN ({columns})))"
        query = f"SELECT key, count(DISTINCT value) FROM {cells} GROUP BY key"
        found |= dict(
            scratch.rows(query if together > 1 else f"SELECT '{columns}', count(DISTINCT {columns}) FROM staged")
        )
    return found


def _with_prefixes(column: ColumnProfile, position: int, scratch: Scratch) -> ColumnProfile:
    rows = scratch.rows(f"""
        SELECT value, people, sum(people) OVER () FROM texts WHERE position = {position}
        ORDER BY people DESC, hash(value) LIMIT {_MOST_CODES}
    """)
    values, counts, pairs = zip(*rows, strict=True)
    texts, prefixes = pa.array(values, pa.string()), []
    for level in range(LEVELS):
        groups: Counter[str] = Counter()
        for group, count in zip(groups_at(texts, level).to_pylist(), counts, strict=True):
            groups[group] += count
        prefixes.append([(group, count) for group, count in groups.most_common(TOP_CATEGORIES) if group])
    of_codes = sum(count for count, coded in zip(counts, is_code(texts), strict=True) if coded)
    return column.model_copy(update={"pairs": pairs[0], "pairs_of_codes": of_codes, "prefixes": prefixes})


def _spelt(value: Cell, field: Field, schema: Schema) -> str:
    return str(schema.spell(field.name, value)) if isinstance(value, float) else value or ""
