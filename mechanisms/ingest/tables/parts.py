"""Staging a table at once, or a large folder a part at a time."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from mechanisms.ingest.cells.source import Source, unwatched
from mechanisms.ingest.cells.text_table import TextTable
from mechanisms.ingest.formats.recognising import open_table
from mechanisms.ingest.steps import Crew, Step, parts_of
from mechanisms.ingest.tables import staging
from mechanisms.ingest.tables.rows import SavedRun, StagedRows, staged_rows
from mechanisms.ingest.tables.table_size import TableSize
from mechanisms.schema.model import Schema

_LINES_A_FILE = 2**36  # at most


class Part(staging.Reading):
    runs: list[SavedRun]


def stage(
    table: TextTable, rows: StagedRows, size: TableSize, is_later: bool = False, crew: Crew | None = None
) -> staging.Staged:
    source, rules = size.source, rows.schema.to_dict()
    parts = parts_of(file.size for file in source.files)
    steps = [Step(work="read", rules=rules, first=first, count=count) for first, count in parts]
    if crew is None or len(steps) < 2:
        return staging.judge(table, rows, [staging.read(table, rows, size)], is_later)
    readings = []
    for done in crew.do(steps, partial(take_step, source), lambda count: source.progress(count / len(steps))):
        readings.append(part := Part(**done.account))
        for run in part.runs:
            rows.take_over(run, partial(crew.bring, done.files[run.name]))
    TableSize(source).add(rows.size)
    return staging.judge(table, rows, readings, is_later)


def take_step(source: Source, step: Step, into: Path, threads: int) -> Part:
    schema, own = Schema.parse(step.rules), replace(step.part_of(source), progress=unwatched)
    size = TableSize(own, of_whole=own.size / source.size)
    table = open_table(size.source, schema)
    with staged_rows(schema) as rows:
        reading = staging.read(table, rows, size, step.first * _LINES_A_FILE)
        if reading.notes:  # whatever is lost is noted, so people need counting only then
            table.check_losses(rows.count()[1])
        return Part(seen=reading.seen, notes=reading.notes, runs=rows.hand_over(into))
