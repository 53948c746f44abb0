import io
import zipfile
from datetime import UTC, datetime

import pytest

from mechanisms.data.propose import propose
from mechanisms.errors import InputError

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC).timestamp()
GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><time>2020-01-01T00:00:00Z</time>
<wpt lat="1" lon="2"><time>2024-06-01T11:00:00Z</time></wpt>
<trk><trkseg><trkpt lat="40.5" lon="116.25"><time>2024-06-01T12:00:00Z</time></trkpt></trkseg></trk></gpx>"""
PLT = "header\r\n" * 6 + "40.5,116.25,0,492,45444.5,2024-06-01,12:00:00\r\n"
ENTITIES = '<?xml version="1.0"?><!DOCTYPE gpx [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>'


def schema(person="person"):
    axes = {"time": "datetime", "latitude": "number", "longitude": "number"}
    return {
        "fields": [{"name": person}, *({"name": name, "type": kind} for name, kind in axes.items())],
        "privacy": {"person": person},
        "mobility": {**{name: name for name in axes}, "timezone": "Asia/Shanghai"},
    }


def zipped(files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def test_a_gpx_file_gives_its_track_points(stored):
    assert stored("\ufeff" + GPX, schema())[0] == [("track", NOON, 40.5, 116.25)]


@pytest.mark.parametrize(
    ("path", "rule", "person"),
    [
        ("Geolife Trajectories 1.3/Data/000/Trajectory/x.plt", "folder", "000"),
        ("000/Trajectory/x.plt", "folder", "000"),
        ("export/alice/2024/03/a.gpx", "folder", "alice"),
        ("export_2024-06-01\\alice\\a.GPX", "person", "alice"),
        ("tracks/alice.gpx", "person", "alice"),
        ("2024/alice.gpx", "file", "alice"),
        ("study/alice/holiday/a.gpx", "folder 2", "alice"),
    ],
)
def test_the_person_comes_from_the_path(stored, path, rule, person):
    files = {path: PLT if path.endswith("plt") else GPX, "__MACOSX/b/._a.gpx": "\0", "Data/000/labels.txt": "x"}
    assert stored(zipped(files), schema(rule))[0] == [(person, NOON, 40.5, 116.25)]


@pytest.mark.parametrize("tops", [("2023", "2024"), ("walks", "rides"), ("study",)])
def test_folders_that_may_split_or_join_people_need_a_depth(stored, tops):
    content = zipped({f"{top}/{name}/a.gpx": GPX for top in tops for name in ("alice", "bob")})
    with pytest.raises(InputError, match='"folder 2" for "alice"'):
        stored(content, schema())
    assert [row[0] for row in stored(content, schema("folder 2"))[0]] == ["alice", "bob"]


@pytest.mark.parametrize("broken", [GPX[:-20], ENTITIES, "<kml/>"])
def test_one_broken_track_fails_nothing(stored, broken):
    rows, report = stored(zipped({"alice/a.gpx": GPX, "bob/odd/a.gpx": broken}), schema())
    assert [row[0] for row in rows] == ["alice"]
    assert any("1 broken track" in note for note in report.notes)


def test_entities_and_zip_bombs_are_refused(stored, monkeypatch):
    with pytest.raises(InputError, match="DOCTYPE"):
        stored(ENTITIES, schema())
    monkeypatch.setattr("mechanisms.data.track_table.MAX_TRACK_BYTES", 1_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        stored(zipped({"a/a.gpx": " " * 10**6}), schema())


def test_tracks_are_proposed_as_mobility(save):
    advised = propose(save(zipped({"1/a.gpx": GPX, "2/a.gpx": GPX}))).advised()
    assert (advised.kind, advised.person) == ("mobility", "person")
