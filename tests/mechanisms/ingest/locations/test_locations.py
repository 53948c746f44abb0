import io
import random
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from marketplace.cli.inspect import command as inspect
from marketplace.datasets.outlook import _rounded_frame
from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.values import ColumnReader
from mechanisms.ingest.partitioning import check_fit, ingest
from mechanisms.ingest.profile import profile
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period

HEADER = "person,time,latitude,longitude\n"
NOON = datetime(2024, 6, 1, 12, tzinfo=UTC).timestamp()
SCHEMA = {
    "fields": [
        {"name": "person"},
        {"name": "time", "type": "datetime", "constraints": {"minimum": "2024-01-01", "maximum": "2025-01-01"}},
        {"name": "latitude", "type": "number", "constraints": {"minimum": 40, "maximum": 42}},
        {"name": "longitude", "type": "number", "constraints": {"minimum": -75, "maximum": -73}},
    ],
    "privacy": {"person": "person"},
    "mobility": {"time": "time", "latitude": "latitude", "longitude": "longitude", "timezone": "America/New_York"},
}
CALLS = "person,time,cell\n1,2024-06-01T12:00Z,7\n1,2024-06-01T13:00Z,9\n2,2024-06-01T12:00Z,8.0\n"
TOWERS = "cell,latitude,longitude\n7,41,-74\n8,40.5,-73.5\n"


def test_each_odd_record_is_dropped_and_counted(stored):
    places = ["41,-74", "41.0,-74", "0,0", "95,200", ",-74", "10,10", "-74,41"]
    content = HEADER + "".join(f"a,2024-06-01T12:00Z,{place}\n" for place in places)
    rows, report = stored(content + "a,soon,41,-74\na,2020-01-01,41,-74\n,2024-06-01,41,-74\n", SCHEMA)
    assert rows == [("a", NOON, 41, -74)]
    reasons = ["duplicate", "(0, 0)", "impossible", "no readable lat", "box, such", "swapped", "no readable time"]
    for reason in [*reasons, "period", "no person"]:
        assert sum(note.startswith("Dropped 1 ") and reason in note for note in report.notes) == 1


def test_people_stay_whole_and_in_order_across_partitions_and_versions(stored, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 50)
    monkeypatch.setattr("mechanisms.ingest.formats.csv_table.CELLS_A_BATCH", 200)
    records = [(str(who), NOON + at, y, -74) for who in range(20) for at in range(10) for y in (40.5, 41)]
    random.Random(0).shuffle(records)
    lines = [f"{who},{datetime.fromtimestamp(at, UTC)},{y},{x}\n" for who, at, y, x in records]
    _, first = stored(HEADER + "".join(lines[:300]), SCHEMA)
    rows, second = stored(HEADER + "".join(lines[200:]), SCHEMA, first.partitions)
    assert sorted(rows) == sorted(records)
    parts = [[tuple(row.values()) for row in pq.ParquetFile(path).read().to_pylist()] for path in second.partitions]
    assert len(parts) > 1
    assert all(part == sorted(part) for part in parts)
    assert sum(len({row[0] for row in part}) for part in parts) == 20


@pytest.mark.parametrize(
    ("local", "utc"), [("2024-03-10 02:30", "2024-03-10T07:30Z"), ("2024-11-03 01:30", "2024-11-03T05:30Z")]
)
def test_a_skipped_or_repeated_time_takes_the_offset_before_the_change(stored, local, utc):
    assert stored(f"{HEADER}a,{local},41,-74\n", SCHEMA)[0][0][1] == datetime.fromisoformat(utc).timestamp()


def test_times_read_at_once_are_those_read_one_by_one():
    schema = Schema.parse(SCHEMA)
    reader = ColumnReader(schema["time"], schema)
    days = ["2024-03-10", "2024-11-03", "2023-02-29", "2024-04-31", "1969-12-31", "2090-07-01"]
    clocks = [" 01:59", "T02:00:00", " 03:00:00.75", "T23:59:59.999999999", " 24:00:00"]
    texts = [day + clock + end for day in days for clock in clocks for end in ("", "Z", "+05:30", "-0800", "+01")]
    assert reader.read(pa.array(texts))[0].to_pylist() == [reader._read_one(text)[0] for text in texts]


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
@pytest.mark.parametrize(
    ("ids", "degrees"), [(pa.int32(), pa.float64()), (pa.float64(), pa.float32()), ("string",) * 2]
)
def test_typed_parquet_is_stored_as_its_text_would_be(stored, zone, ids, degrees):
    times = [datetime(2024, 3, 10, 0, 0, 0, 700_000) + timedelta(minutes=25 * step) for step in range(11)]
    table = pa.table(
        {
            "person": pa.array([1, 2, None, -1] * 3).cast(ids),
            "time": pa.array([None, *times], pa.timestamp("ms", zone)),
            "latitude": pa.array([40.123, 41.7, 41, 41, None, float("nan"), *[40.7] * 6]).cast(degrees),
            "longitude": pa.array([-74] * 12),
        }
    )
    texts = [column.cast(pa.string()).fill_null("").to_pylist() for column in table.columns]
    pq.write_table(table, file := io.BytesIO())
    schema = {**SCHEMA, "missingValues": ["", "-1"]}
    rows = stored(file.getvalue(), schema)[0]
    assert len(rows) == 3
    assert rows == stored(HEADER + "".join(",".join(row) + "\n" for row in zip(*texts, strict=True)), schema)[0]


def test_a_coordinate_has_no_thousands(stored):
    assert stored("person;time;latitude;longitude\na;2024-06-01;40,123;-74.125\n", SCHEMA)[0][0][2:] == (
        40.123,
        -74.125,
    )


@pytest.mark.parametrize(
    ("record", "extra", "cause"),
    [
        ("2024-06-01,-74,41", "", "look swapped: no record"),
        ("2024-06-01,-74,41", "z,2024-06-01,41,-74\n", "look swapped: almost no record"),
        ("2024-06-01,10,10", "", "No record lies in the box"),
        ("2020-06-01,41,-74", "", "in the period"),
        ("2024-06-01,0,0", "", r"at \(0, 0\)"),
        ("03/04/2024,41,-74", "", "day first or month first"),
    ],
)
def test_a_file_that_does_not_fit_is_refused_with_the_cause(save, tmp_path, record, extra, cause):
    content = HEADER + "".join(f"{who},{record}\n" for who in range(20)) + extra
    with pytest.raises(InputError, match=cause):
        ingest(save(content), Schema.parse(SCHEMA), tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_one_busy_person_with_swapped_coordinates_fails_nothing(stored):
    assert len(stored(HEADER + "a,2024-06-01,-74,41\n" * 500 + "b,2024-06-01,41,-74\n", SCHEMA)[0]) == 1


@pytest.mark.parametrize(("named", "key"), [({}, "cell"), ({"tower": "cell"}, "cell"), ({"tower": "cell"}, "id")])
def test_towers_give_calls_their_places_and_are_never_public(save, tmp_path, named, key):
    fields = [*SCHEMA["fields"], {"name": "cell"}]
    schema = Schema.parse({**SCHEMA, "fields": fields, "mobility": SCHEMA["mobility"] | named})
    report = ingest(save(CALLS), schema, tmp_path / "out", towers=save(TOWERS.replace("cell", key)))
    rows = pq.read_table(report.partitions[0]).to_pylist()
    assert [tuple(row.values()) for row in rows] == [("1", NOON, 41, -74), ("2", NOON, 40.5, -73.5)]
    assert any("1 record whose tower" in note for note in report.notes)
    assert not schema.undeclared


@pytest.mark.parametrize(
    ("towers", "cause"), [(TOWERS + "7,40,-74\n", "more than one place"), (TOWERS.replace("cell", "x"), "no column")]
)
def test_unclear_towers_are_refused(save, towers, cause):
    with pytest.raises(InputError, match=cause):
        check_fit(save(CALLS), Schema.parse(SCHEMA), save(towers))


def test_location_columns_are_proposed(save):
    content = "user_id,seen,Lat,Lng\n" + "".join(
        f"{row % 5},2024-06-01 12:{row}:00,41.5,-74.5\n" for row in range(10, 40)
    )
    proposal = propose(save(content))
    roles = {"time": "seen", "latitude": "Lat", "longitude": "Lng"}
    assert proposal.suggested_mobility == roles | {"timezone": "America/New_York"}
    assert (proposal.schema.kind, proposal.advised().kind) == ("table", "mobility")


def test_inspect_reads_calls_without_a_schema(save):
    calls = CALLS.replace("person", "user_id")
    result = CliRunner().invoke(inspect, [str(save(calls)), "--towers", str(save(TOWERS))])
    assert "Kept 2 records of 2 people." in result.output


@pytest.mark.parametrize(
    ("name", "is_person"),
    [("cell_id", False), ("trip_uid", False), ("id", False), ("caller", True), ("IMSI", True), ("name", True)],
)
def test_only_a_column_that_names_a_person_is_suggested(save, name, is_person):
    rows = "".join(f"x{row % 30},2024-06-01 12:00:00,41.5,-74.5\n" for row in range(60))
    proposal = propose(save(f"{name},seen,lat,lon\n{rows}"))
    assert proposal.suggested_person == (name if is_person else None)
    assert proposal.needs_answer == (name in ("trip_uid", "id"))
    assert (proposal.suggested_mobility or {}).get("timezone") == (None if name == "cell_id" else "America/New_York")


def test_a_person_keeps_their_earliest_records_across_versions(stored, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.locations.sorting.MAX_RECORDS_A_PERSON", 5)
    monkeypatch.setattr("mechanisms.ingest.locations.judging.MAX_RECORDS_A_PERSON", 5)
    monkeypatch.setattr("mechanisms.ingest.locations.reading.BYTES_A_PIECE", 200)
    monkeypatch.setattr("mechanisms.ingest.formats.csv_table.CELLS_A_BATCH", 16)
    lines = [f"a,2024-06-01T12:00:{second:02}Z,41,-74\n" for second in range(40)]
    random.Random(0).shuffle(lines)
    _, first = stored(HEADER + "b,2024-06-01T12:00:59Z,41,-74\n" + "".join(lines[:20]), SCHEMA)
    rows, second = stored(HEADER + "".join(lines[20:]), SCHEMA, first.partitions)
    assert sorted(rows) == [*(("a", NOON + at, 41, -74) for at in range(5)), ("b", NOON + 59, 41, -74)]
    assert any("Dropped 15 records of people" in note for note in first.notes)
    assert second.notes[-1] == "Kept 6 records of 2 people."


@pytest.mark.parametrize("zone", ["Asia/Shanghai", "America/New_York"])
def test_nine_extreme_people_do_not_move_the_suggested_box_and_period(save, zone):
    fields = [{key: value for key, value in field.items() if key != "constraints"} for field in SCHEMA["fields"]]
    schema = Schema.parse(SCHEMA | {"fields": fields, "mobility": SCHEMA["mobility"] | {"timezone": zone}})
    usual = "".join(f"{who},2024-06-01T12:00Z,41.05,-74.05\n" for who in range(30))

    def suggested(extremes):
        ends = ("0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z")
        odd = "".join(f"x{who},{end},{y},{y}\n" for who in range(extremes) for end in ends for y in (-80, 80))
        columns = profile(save(HEADER + odd + usual), schema).columns[1:]
        return [_rounded_frame(schema[column.name], column, schema) for column in columns]

    assert suggested(9) == suggested(0) != suggested(10)


def test_a_period_at_the_ends_of_the_calendar_is_shown():
    whole = {"minimum": "0001-01-01T00:00:00Z", "maximum": "9999-12-31T23:59:59Z"}
    fields = [field | {"constraints": whole} if field["name"] == "time" else field for field in SCHEMA["fields"]]
    shown = Period.whole(Schema.parse(SCHEMA | {"fields": fields}), "time")
    assert (shown.first.year, shown.last.year) == (1, 9999)
