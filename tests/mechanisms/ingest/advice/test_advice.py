"""What the screens get from a file: columns to drop, points for the map, and progress."""

import gzip
import io
import random
from zipfile import ZipFile

import pytest

from mechanisms.ingest.advice.schema_detection import propose
from mechanisms.ingest.cells.source import Source
from mechanisms.ingest.formats import csv_table, typed_table
from mechanisms.ingest.formats.recognising import open_table
from tests.mechanisms.ingest.saving import as_csv, as_parquet


def test_names_contacts_and_other_ids_are_flagged_though_they_repeat(save):
    cells = {
        "customer_id": lambda at: f"C{at:04}",
        "full name": lambda at: f"Ana Berg{at}",
        "FirstName": lambda at: ["Ana", "Ben", "Chi", "Dev"][at % 4],
        "signed by": lambda at: f"Ana {'BCDEFGHIJK'[at % 10]}{'aeiou'[at // 10 % 5]}rg",
        "contact": lambda at: f"p{at}@example.org",
        "mobile": lambda at: 7_700_900_000 + 7 * at,
        "household_id": lambda at: at // 2,
        "product name": lambda at: ["Green Tea", "Oat Milk", "Rye Bread"][at % 3],
        "has_phone": lambda at: ["yes", "no"][at % 2],
        "age": lambda at: 18 + at % 60,
    }
    proposal = propose(save(as_csv([cells, *([cell(row % 100) for cell in cells.values()] for row in range(400))])))
    assert proposal.suggested_person == "customer_id"
    assert [field.name for field in proposal.advised().columns] == ["product name", "has_phone", "age"]
    assert "names" in proposal.drop["signed by"]


def test_points_for_the_map_keep_each_row_together(save):
    rows = [[f"u{at % 50}", "2024-05-01T10:00:00", f"{at / 1000:.4f}", f"{-at / 500:.4f}"] for at in range(1, 4000)]
    found = propose(save(as_csv([["user", "time", "lat", "lon"], *rows]))).coordinates
    assert 1000 < len(found["lat"]) <= 1500
    assert max(found["lat"]) > 3.9
    assert found["lon"] == pytest.approx([-2 * latitude for latitude in found["lat"]])


def zipped_tracks(rows):
    point = '<trkpt lat="1" lon="2"><time>2024-05-01T10:00:00Z</time></trkpt>'
    with ZipFile(out := io.BytesIO(), "w") as archive:
        for person in range(5):
            archive.writestr(f"{person}/a.gpx", f"<gpx><trk><trkseg>{point}</trkseg></trk></gpx>")
    return out.getvalue()


@pytest.mark.parametrize(
    "saved", [as_csv, as_parquet, lambda rows: gzip.compress(as_csv(rows).encode(), 1), zipped_tracks]
)
def test_progress_rises_to_the_whole_file(save, monkeypatch, saved):
    monkeypatch.setattr(csv_table, "CELLS_A_BATCH", 10_000)
    monkeypatch.setattr(typed_table, "CELLS_A_BATCH", 5_000)
    draw, shares = random.Random(0), []
    rows = [["time", "note"], *([str(at), draw.randbytes(30).hex()] for at in range(20_000))]
    list(open_table(Source(save(saved(rows)), progress=shares.append), None).batches(["time"]))
    assert shares == sorted(shares)
    assert 0 < shares[0] < 0.5
    assert shares[-1] == 1
