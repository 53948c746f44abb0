"""A folder of files gives what one file of the same rows does."""

import gzip
import random
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest import room
from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats.folders import folder_files
from mechanisms.ingest.locations.reading import RecordReader
from mechanisms.ingest.partitioning import ingest
from mechanisms.ingest.profile import profile
from mechanisms.schema.model import Schema
from tests.support.call_folders import CALLS, HEADER, calls, write_calls

TABLE = Schema.parse({"fields": [{"name": "id"}, {"name": "amount", "type": "number"}], "privacy": {"person": "id"}})


def source(folder, **more):
    return Source(folder, files=folder_files(folder), **more)


def folder_of(tmp_path, files):
    for name, content in files.items():
        (path := tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            pq.write_table(pa.table(content), path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tmp_path / "in"


def stored(report):
    return [[tuple(row.values()) for row in pq.read_table(path).to_pylist()] for path in report.partitions]


def flat(report):
    return sorted(row for part in stored(report) for row in part)


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.steps.BYTES_A_PART", 6_000)
    monkeypatch.setattr("mechanisms.ingest.locations.reading.BYTES_A_PIECE", 3_000)
    monkeypatch.setattr("mechanisms.ingest.tables.buckets.ROWS_A_PARTITION", 60)


def test_files_of_any_kind_and_order_of_columns_are_one_table(tmp_path):
    files = {
        "2024/a.csv": "id,amount\n007,1.5\nb,2\n",
        "2024/b.csv.gz": gzip.compress(b"note;AMOUNT;id\r\nx;3;7\r\n"),
        "2025/part-0": {"amount": [4.25], "id": [7]},
        "2025/empty.csv": "id,amount\n",
        **dict.fromkeys(["_SUCCESS", ".part-0.crc", "README.md", "schema.json", "_temporary/c.csv"], "id,amount\nz,9"),
        "0-nothing.csv": "",
        "0-holiday.csv": "id,amount\n",
        "0-pandas.csv": '""\r\n',
        "0-pandas.csv.gz": gzip.compress(b"\n"),
        "0-pandas.parquet": {},
        "MD5SUMS": "0f a.csv\n1f b.csv\n",
    }
    schema = TABLE.with_fields([TABLE["id"], TABLE["amount"].model_copy(update={"decimal_char": "."})])
    report = ingest(source(folder_of(tmp_path, files)), schema, tmp_path / "out")
    assert stored(report) == [[("7", 1.5), ("7", 3), ("7", 4.25), ("b", 2)]]
    assert source(tmp_path / "in").files[0].name == "2024/a.csv"  # by which the folder is known again


def test_a_column_that_the_first_file_lacks_is_not_silently_left_out_of_a_proposal(tmp_path):
    folder = folder_of(tmp_path, {"a.csv": "id,age\n1,2\n", "b.csv": "id,age,amount\n2,3,4\n"})
    with pytest.raises(InputError, match=r'In "b.csv": It has the column "amount", which "a.csv" lacks'):
        propose(source(folder))


def test_the_index_that_pandas_saves_in_each_file_is_not_proposed(tmp_path):
    files = {f"{day}.csv": ",age\n" + "".join(f"{n * n + day},{n % 7}\n" for n in range(40)) for day in range(3)}
    assert [field.name for field in propose(source(folder_of(tmp_path, files))).advised().fields] == ["age"]


def test_notes_name_the_file_and_its_own_line(tmp_path):
    good = "".join(f"{n},1\n" for n in range(50))
    files = {"a.csv": f"id,amount\n{good}", "b.csv": f"id,amount\n1,much\n,2\n1,2,3\n{good}"}
    notes = " ".join(ingest(source(folder_of(tmp_path, files)), TABLE, tmp_path / "out").notes)
    assert '"much" at line 2 of "b.csv"' in notes
    assert 'no person, first at line 3 of "b.csv"' in notes
    assert 'In "b.csv": Dropped 1 row without the header\'s 2 fields, first at line 4.' in notes


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.csv": "id,amount\n1,2\n", "b.csv": "id,price\n1,2\n"}, 'In "b.csv": The file has no column "amount"'),
        ({"a.csv": "id,amount\n1,2\n", "b.csv": "id,amount\n1,2,3\n2,3,4\n"}, 'In "b.csv": '),
        ({"a.csv": "id,amount\n1,2\n", "b.parquet": b"PAR1\x15 cut"}, 'In "b.parquet": The Parquet file is cut'),
        ({"a.csv": "id,amount\n1,2\n", "a.parquet": {"id": [1], "amount": [2]}}, "may hold the same rows"),
        ({"a.csv": "id,amount\n1,2\n", "b.parquet": {"id": [1], "amount": [2.5]}}, "Save all files alike"),
        (dict.fromkeys(["a.csv", "a (1).csv"], "id,amount\n1,2\n"), "which are the same"),
        ({"README.md": "Soon."}, "has no table"),
        ({"a.csv": "id,amount\n"}, "no rows"),
        ({"a.parquet": {"id": [1], "amount": [2]}, "_delta_log/0.json": "{}"}, "Delta table"),
    ],
)
def test_a_refusal_names_the_file(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        ingest(source(folder_of(tmp_path, files)), TABLE, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_link_is_followed_but_no_file_is_read_twice(tmp_path):
    folder = folder_of(tmp_path, {"a.csv": "id,amount\n1,2\n", "../more/b.csv": "id,amount\n2,3\n"})
    for name, target in {"latest.csv": "a.csv", "loop": ".", "more": "../more"}.items():
        (folder / name).symlink_to(target)
    assert [file.name for file in folder_files(folder)] == ["a.csv", "more/b.csv"]
    (folder / "gone.csv").symlink_to("nowhere")
    with pytest.raises(InputError, match="cannot be opened"):
        folder_files(folder)


def test_records_in_many_steps_are_stored_and_told_of_as_in_one(tmp_path, request):
    lines = calls(600)
    lines += [*lines[:20], *(f"{who},never,41,-74\n" for who in range(3)), "5,2024-04-01T12:00Z,0,0\n", ",x,1,1\n"]
    random.Random(1).shuffle(lines)
    (tmp_path / "one.csv").write_text(HEADER + "".join(lines))
    whole = ingest(tmp_path / "one.csv", CALLS, tmp_path / "whole")
    request.getfixturevalue("small_parts")
    shares = []
    parts = ingest(source(write_calls(tmp_path / "in", lines, 9), progress=shares.append), CALLS, tmp_path / "parts")

    cells = (line.strip().split(",") for line in calls(600))
    assert flat(parts) == flat(whole)
    assert flat(whole) == sorted((p, datetime.fromisoformat(t).timestamp(), float(y), float(x)) for p, t, y, x in cells)
    assert len(parts.partitions) > 5
    assert all(part == sorted(part) for part in stored(parts))
    assert sum(len({row[0] for row in part}) for part in stored(parts)) == len({row[0] for row in flat(whole)})
    assert [note.split(" at line")[0] for note in parts.notes] == [note.split(" at line")[0] for note in whole.notes]
    assert parts.dropped == whole.dropped
    assert shares == sorted(shares)
    assert (len(set(shares)) > 5, shares[-1]) == (True, 1)


def test_a_folder_is_appended_to_a_version_of_many_partitions(tmp_path, small_parts):
    lines = calls(600)
    first = ingest(source(write_calls(tmp_path / "a", lines[:400], 5)), CALLS, tmp_path / "1")
    both = ingest(source(write_calls(tmp_path / "b", lines[300:], 5)), CALLS, tmp_path / "2", first.partitions)
    assert flat(both) == flat(ingest(source(write_calls(tmp_path / "c", lines, 1)), CALLS, tmp_path / "3"))
    assert "Dropped 100 duplicate records: the same person, time and place." in both.notes


def test_a_folder_is_proposed_and_profiled_whole(tmp_path):
    folder = source(write_calls(tmp_path / "in", calls(600), 30))
    assert propose(folder).advised().person == "phone"
    found = profile(folder, CALLS)
    assert (found.rows, found.people) == (600, 40)


def test_the_room_that_is_foreseen_covers_the_piles_and_is_not_far_above(tmp_path, monkeypatch):
    monkeypatch.setattr(room, "_ROWS_SEEN", 5_000)
    draw, moment = random.Random(0), datetime(2024, 4, 1, 12, tzinfo=UTC).timestamp()
    day = {
        "phone": [draw.randrange(300) for _ in range(5_000)],
        "time": pa.array([int(moment) + draw.randrange(9_999) for _ in range(5_000)], pa.timestamp("s", "UTC")),
    }
    files = {
        f"{n}.parquet": day
        | {"lat": [40 + draw.random() for _ in day["phone"]], "lon": [-74 + draw.random() for _ in day["phone"]]}
        for n in range(8)
    }
    folder = source(folder_of(tmp_path, files))
    (piles := tmp_path / "piles").mkdir()
    RecordReader(folder, CALLS, None).read(1, piles, 1)
    size = sum(path.stat().st_size for path in piles.iterdir())
    assert size < room.room_needed(folder, CALLS) < 2 * size


def test_only_a_local_file_may_pass_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.cells.text_table.MAX_FILE_BYTES", 10)
    (file := tmp_path / "a.csv").write_text("id,amount\n1,2\n")
    assert flat(ingest(Source(file, is_local=True), TABLE, tmp_path / "out")) == [("1", 2)]
    with pytest.raises(InputError, match="larger than"):
        ingest(Source(file), TABLE, tmp_path / "refused")


@pytest.mark.parametrize(("most", "distinct"), [(3, 2), (2, None)])
def test_the_numbers_of_a_vast_table_are_not_told_apart(tmp_path, monkeypatch, most, distinct):
    monkeypatch.setattr("mechanisms.ingest.profile.MOST_TOLD_APART", most)
    found = profile(source(folder_of(tmp_path, {"a.csv": "id,amount\na,1\nb,2\nc,2\n"})), TABLE)
    assert [column.distinct for column in found.columns] == [3, distinct]


@pytest.mark.parametrize("schema", [TABLE, TABLE.with_privacy(person=None, each_row_is_a_person=True)])
def test_people_whom_many_small_files_lose_are_counted_together(tmp_path, schema):
    files = {f"{n:02}.csv": f"id,amount\na{n},1\n" + f"b{n},1,2,3\n" * (n > 0) for n in range(20)}
    with pytest.raises(InputError, match=r'In "01\.csv": The header has 2 fields'):
        ingest(source(folder_of(tmp_path, files)), schema, tmp_path / "out")


def test_one_person_who_is_lost_in_every_file_refuses_nothing(tmp_path):
    files = {f"{n:02}.csv": f"id,amount\na{n},1\nb,1,2,3\n" for n in range(20)}
    report = ingest(source(folder_of(tmp_path, files)), TABLE, tmp_path / "out")
    assert len(flat(report)) == 20
    assert 'In "00.csv" and in each of 19 more: Dropped 1 row' in " ".join(report.notes)
