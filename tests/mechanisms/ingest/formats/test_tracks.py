import io
import zipfile
from datetime import UTC, datetime

import pytest
from click.testing import CliRunner

from marketplace.cli.inspect import command as inspect
from marketplace.datasets.models import Upload
from marketplace.portal.forms.schema import SchemaForm
from mechanisms.errors import InputError
from mechanisms.ingest.advice.schema_detection import propose

NOON = datetime(2024, 6, 1, 12, tzinfo=UTC).timestamp()
GPX = """<?xml version="1.0"?><gpx xmlns="http://www.topografix.com/GPX/1/1"><time>2020-01-01T00:00:00Z</time>
<wpt lat="1" lon="2"><time>2024-06-01T11:00:00Z</time></wpt>
<trk><trkseg><trkpt lat="40.5" lon="116.25"><time>2024-06-01T12:00:00Z</time></trkpt></trkseg></trk></gpx>"""
PLT = "header\r\n" * 6 + "40.5,116.25,0,492,45444.5,2024-06-01,12:00:00\r\n"
ENTITIES = '<?xml version="1.0"?><!DOCTYPE gpx [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><gpx>&b;</gpx>'


def schema(person="folder"):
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


@pytest.mark.parametrize("rule", ["folder", "file", "folder 2"])
def test_a_gpx_file_is_one_person_under_any_rule(stored, rule):
    assert stored("\ufeff" + GPX, schema(rule))[0] == [("track", NOON, 40.5, 116.25)]


@pytest.mark.parametrize(
    ("path", "rule", "person"),
    [
        ("Geolife Trajectories 1.3/Data/000/Trajectory/x.plt", "folder", "0"),
        ("000/Trajectory/x.plt", "folder", "0"),
        ("gps_2001/c.gpx", "folder", "gps_2001"),
        ("export_2024-06-01\\Alice\\a.GPX", "folder", "alice"),
        ("Alice/data/2023/Trajectory/a.gpx", "folder 1", "alice"),
        ("2024/alice.gpx", "file", "alice"),
        ("study/alice/holiday/a.gpx", "folder 2", "alice"),
    ],
)
def test_the_person_comes_from_the_path(stored, path, rule, person):
    files = {path: PLT if path.endswith("plt") else GPX, "__MACOSX/b/._a.gpx": "\0", "Data/000/labels.txt": "x"}
    assert stored(zipped(files), schema(rule))[0] == [(person, NOON, 40.5, 116.25)]


@pytest.mark.parametrize("tops", [("2023", "2024"), ("walks", "rides")])
def test_folders_that_may_split_people_need_a_depth(stored, tops):
    content = zipped({f"{top}/{name}/a.gpx": GPX for top in tops for name in ("alice", "bob")})
    with pytest.raises(InputError, match='"folder 2" gives 2 people: "alice" for'):
        stored(content, schema())
    assert [row[0] for row in stored(content, schema("folder 2"))[0]] == ["alice", "bob"]


@pytest.mark.parametrize("broken", [GPX[:-20], ENTITIES, "<kml/>"])
def test_one_broken_track_fails_nothing(stored, broken):
    rows, report = stored(zipped({"alice/a.gpx": GPX, "bob/odd/a.gpx": broken}), schema())
    assert [row[0] for row in rows] == ["alice"]
    assert any("1 broken track" in note for note in report.notes)


def test_file_names_that_recur_under_folders_refuse_the_rule_folder(stored):
    content = zipped({f"{month}/{name}.gpx": GPX for month in ("March", "April") for name in ("alice", "bob")})
    with pytest.raises(InputError, match="recur"):
        stored(content, schema())
    assert [row[0] for row in stored(content, schema("file"))[0]] == ["alice", "bob"]


def test_one_persons_paths_and_oversize_track_refuse_nothing(stored, monkeypatch):
    monkeypatch.setattr("mechanisms.ingest.formats.track_table.MAX_TRACK_BYTES", 1_000)
    odd = {f"bob/{year}/{name}.gpx": GPX for year in (2023, 2024) for name in "xyz"}
    rows, report = stored(zipped({"alice/a.gpx": GPX, "bob/b.gpx": " " * 10**7, **odd}), schema())
    assert "alice" in [row[0] for row in rows]
    assert any('"alice" for "alice/a.gpx"' in note for note in report.notes)


@pytest.mark.parametrize(
    "paths", [("March/al", "April/al"), ("activities/111", "activities/112"), ("2023/a", "2024/b")]
)
def test_unclear_paths_get_examples_and_no_suggested_person(save, paths):
    proposal = propose(save(zipped({f"{path}.gpx": GPX for path in paths})))
    assert proposal.suggested_person is None
    assert all(paths[0] in proposal.questions[rule] for rule in ("folder", "folder 1", "file"))


@pytest.mark.parametrize("time", ["2024-06-01T12:00:00", "2024-06-01T12:00:00.000", "2024-06-01T14:00:00+02:00"])
def test_a_gpx_time_with_no_offset_is_utc_in_any_zone(stored, time):
    track = f'<gpx><trk><trkseg><trkpt lat="40.5" lon="116.25"><time>{time}</time></trkpt></trkseg></trk></gpx>'
    assert stored(track, schema())[0][0][1] == NOON


def test_entities_and_zip_bombs_are_refused(stored, monkeypatch):
    with pytest.raises(InputError, match="DOCTYPE"):
        stored(ENTITIES, schema())
    monkeypatch.setattr("mechanisms.ingest.cells.text_table.FREE_UNPACKED_BYTES", 10**5)
    with pytest.raises(InputError, match="unpacks to more than"):
        stored(zipped({f"a/{at}.gpx": " " * 10**5 for at in range(20)}), schema())


def test_tracks_are_proposed_as_mobility(save):
    advised = propose(save(zipped({"1/a.gpx": GPX, "2/b.gpx": GPX}))).advised()
    assert (advised.kind, advised.person) == ("mobility", "folder")


def test_inspect_and_the_form_show_whom_each_rule_gives(save):
    source = save(zipped({"March/al.gpx": GPX, "April/al.gpx": GPX}))
    form = SchemaForm(Upload(proposal=propose(source).model_dump(mode="json")))
    for shown in (CliRunner().invoke(inspect, [str(source)]).output, form["person"].help_text):
        assert '"file" gives 1 person: "al" for "March/al.gpx"' in shown
