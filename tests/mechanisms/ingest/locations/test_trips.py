import random
from datetime import UTC, date, datetime, timedelta

import numpy as np
import pyarrow.parquet as pq
import pytest

from mechanisms.errors import InputError
from mechanisms.geo.traces import Traces
from mechanisms.geo.trips import trips_of
from mechanisms.ingest.partitioning import ingest
from mechanisms.listing.domains.queries import PeopleByEnds, PeopleByRange
from mechanisms.privacy.during import rows_during
from mechanisms.schema.model import Schema
from mechanisms.schema.periods import Period
from mechanisms.storage.store import open_partition

HEADER = "rider,start,y,x,end,to_y,to_x\n"
NOON = datetime(2024, 6, 1, 12, tzinfo=UTC)
STARTS = {"time": "start", "latitude": "y", "longitude": "x", "timezone": "UTC"}
ENDS = {"endTime": "end", "endLatitude": "to_y", "endLongitude": "to_x"}


def schema_with(roles=ENDS, **bounds):
    bounds = {"start": ("2024-06-01T00:00:00", "2024-06-30T23:59:59"), "y": (40, 42), "x": (-75, -73)} | bounds
    fields = [
        {"name": name, "type": "datetime" if name in ("start", "end") else "number"}
        | {"constraints": dict(zip(("minimum", "maximum"), bounds.get(name, ()), strict=False))}
        for name in HEADER.strip().split(",")[1:]
    ]
    return {"fields": [{"name": "rider"}, *fields], "privacy": {"person": "rider"}, "mobility": STARTS | roles}


def line(rider, leaves, arrives, origin="41,-74", destination="41.5,-73.5"):
    """The times are in minutes from noon."""
    return f"{rider},{NOON + timedelta(minutes=leaves)},{origin},{NOON + timedelta(minutes=arrives)},{destination}\n"


@pytest.fixture
def partition_of(stored):
    def read(lines, schema=None):
        schema = schema or schema_with()
        (path,) = stored(HEADER + "".join(lines), schema)[1].partitions
        return open_partition(Schema.parse(schema), lambda: path.open("rb"))

    return read


def minutes(partition):
    trips = trips_of(partition)
    since_noon = (trips.traces.time - NOON.timestamp()) / 60
    return list(zip(since_noon[trips.origin], since_noon[trips.destination], strict=True))


def test_the_trips_are_the_rows_however_short_long_or_round(partition_of):
    partition = partition_of([line("a", 20, 600), line("a", 0, 10, destination="41,-74"), line("a", 15, 15)])
    assert minutes(partition) == [(0, 10), (15, 15), (20, 600)]
    assert (trips_of(partition).metres > 0).tolist() == [False, True, True]


def test_overlapping_trips_leave_each_persons_records_in_order_and_their_own(partition_of):
    chance = random.Random(0)
    starts = [(chance.choice("abc"), chance.randrange(30)) for _ in range(60)]
    rows = sorted({(who, at, at + chance.randrange(20)) for who, at in starts})
    lines = [line(*row, destination=f"{41 + row[2] / 100},-74") for row in rows]
    together = partition_of(chance.sample(lines, len(lines)))
    traces, trips = Traces.of(together), trips_of(together)
    assert minutes(together) == [row[1:] for row in rows]
    assert np.allclose(traces.y[trips.destination], [(1 + row[2] / 100) / 2 for row in rows])
    for number, who in enumerate("abc"):
        alone = Traces.of(partition_of([each for each in lines if each.startswith(who)]))
        assert (np.diff(alone.time) >= 0).all()
        for name in ("time", "y", "weights"):
            assert np.array_equal(getattr(traces, name)[traces.person == number], getattr(alone, name))


def test_a_period_takes_the_trips_that_start_in_it_and_no_record_lies_after_it(partition_of):
    never_returned = f"a,{NOON},41,-74,9999-12-31 00:00,41,-74\n"
    partition = partition_of([never_returned, line("a", 710, 730), line("a", 725, 740)])
    first, second = (rows_during(partition, Period("start", *[date(2024, 6, day)] * 2)) for day in (1, 2))
    assert np.allclose(minutes(first), [(0, 720 - 1 / 60), (710, 720 - 1 / 60)])
    assert minutes(second) == [(725, 740)]
    assert Traces.of(partition).time.max() == partition.schema.limits("start")[1]


def test_a_narrower_box_leaves_out_whole_trips(stored):
    _, report = stored(HEADER + line("a", 0, 5) + line("a", 9, 12, destination="41,-74.5"), schema_with())
    for north, trips in ((41.2, [(9, 12)]), (40.5, [])):
        partition = open_partition(Schema.parse(schema_with(y=(40, north))), lambda: report.partitions[0].open("rb"))
        assert minutes(partition) == trips
        assert len(Traces.of(partition).time) == 2 * len(trips)


def test_each_odd_trip_is_dropped_and_counted(stored):
    ends = [line("a", 0, 5, destination=place) for place in ("41,-74", "41.0,-74", "41.1,-74", ",", "0,0", "10,10")]
    others = [line("a", 5, 0), line("a", -800, 5), line("a", 0, 5, origin="10,10"), f"a,{NOON},41,-74,,41,-74\n"]
    rows, report = stored(HEADER + "".join(ends + others), schema_with())
    assert [row[5] for row in rows] == [41, 41.1]
    told = [note.partition(", such as")[0] for note in report.notes]
    assert told[1:] == [
        "Dropped 1 trip outside the box",
        "Dropped 1 trip outside the period",
        "Dropped 3 trips with no usable time or place for the end",
        "Dropped 1 trip ending outside the box",
        "Dropped 1 trip with the end before the start",
        "Dropped 1 duplicate trip: the same person, start and end.",
        "Kept 2 trips of 1 person.",
    ]


def test_swapped_times_are_refused(stored):
    with pytest.raises(InputError, match='"start" and "end" look swapped'):
        stored(HEADER + line("a", 5, 0) + line("b", 5, 0) + line("c", 5, 5), schema_with())


def test_a_later_file_adds_only_its_new_trips(stored):
    _, first = stored(HEADER + line("a", 10, 20), schema_with())
    rows, _ = stored(HEADER + line("a", 10, 20) + line("a", 0, 5), schema_with(), first.partitions)
    assert [(row[4] - row[1]) / 60 for row in rows] == [5, 10]


def test_a_box_may_cross_180_degrees(partition_of):
    partition = partition_of([line("a", 0, 5, "41,179.5", "41,-179.5")], schema_with(x=(179, -179), to_x=(179, -179)))
    assert Traces.of(partition).x.tolist() == [0.25, 0.75]


def test_trips_between_stations_take_their_places_from_the_table(save, tmp_path):
    schema = Schema.parse(schema_with(ENDS | {"tower": "from", "endTower": "to"}))
    trips = save(f"rider,start,end,from,to\na,{NOON},{NOON},7,8\na,{NOON},{NOON},7,9\n")
    report = ingest(trips, schema, tmp_path / "out", towers=save("id,y,x\n7,41,-74\n8,40.5,-73.5\n"))
    (row,) = pq.read_table(report.partitions[0]).to_pylist()
    assert [row[name] for name in ("y", "x", "to_y", "to_x")] == [41, -74, 40.5, -73.5]
    assert any(note.startswith("Dropped 1 trip whose tower is not in") for note in report.notes)


def test_a_listing_sees_both_ends_and_counts_a_person_once(partition_of):
    partition = partition_of([line(who, at, at + 1) for who in range(40) for at in range(3)])
    at_start, at_end = PeopleByRange("y", (40, 41.2, 42)).answer(partition)
    assert at_start + at_end == 40
    assert min(at_start, at_end) > 5
    assert PeopleByEnds("y", (40, 41.2), (41.2, 42), ()).answer(partition).tolist() == [40, 40]


def test_one_box_holds_the_bounds_of_both_ends_and_is_found_once():
    schema = Schema.parse(schema_with(x=(), to_y=(39, 41), end=("2024-06-01", "2024-07-09")))
    assert schema.limits("y") == schema.limits("to_y") == (39, 42)
    assert schema["start"].constraints.maximum == "2024-06-30T23:59:59"
    assert [field.name for field in schema.undeclared] == ["x"]
    assert Schema.parse(schema.to_dict()).to_dict() == schema.to_dict()


def test_only_a_schema_of_trips_is_written_with_their_keys():
    assert Schema.parse(schema_with()).to_dict()["mobility"] == STARTS | ENDS
    assert Schema.parse(schema_with({})).to_dict()["mobility"] == STARTS


@pytest.mark.parametrize(
    ("schema", "problem"),
    [
        (schema_with({"endTime": "end"}), "Add endLatitude and endLongitude"),
        (schema_with(ENDS | {"endTime": "to_y"}), 'mobility.endTime is "to_y", which must be a datetime'),
        (schema_with(ENDS | {"endLatitude": "y"}), "mobility.latitude and mobility.endLatitude must be different"),
        (schema_with(ENDS | {"tower": "from"}), "Give both tower and endTower"),
        (schema_with(ENDS | {"tower": "from", "endTower": "from"}), "already has another use"),
        (schema_with(to_x=(179, -179)), "crosses 180"),
    ],
)
def test_a_wrong_end_is_refused(schema, problem):
    with pytest.raises(InputError, match=problem):
        Schema.parse(schema)
