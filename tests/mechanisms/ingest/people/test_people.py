"""One person stays one person, and cannot take in another's rows."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from mechanisms.errors import InputError
from mechanisms.ingest.partitioning import ingest
from mechanisms.schema.model import Schema

UUID = "123e4567-e89b-12d3-a456-426614174000"


def people(folder, text, id_type="string", previous=()):
    fields = [{"name": "id", "type": id_type}, {"name": "x", "type": "integer"}]
    (folder / "t.csv").write_text(text)
    report = ingest(folder / "t.csv", Schema.parse({"fields": fields, "privacy": {"person": "id"}}), folder, previous)
    return set(pq.read_table(report.partitions[0])["id"].to_pylist())


@pytest.mark.parametrize(
    ("spellings", "id_type", "count"),
    [
        (["70", "70.0", "7e+01"], "string", 1),
        (["12345678901", "1.2345678901e+10"], "string", 1),
        ([UUID, UUID.upper(), UUID.replace("-", "")], "string", 1),
        (["007", "7"], "integer", 1),
        (["007", "7"], "string", 1),
        (["Ab007", "aB7", "AB07"], "string", 1),
        (["007-x", "7-X"], "string", 1),
        (["a10", "a100", "10a", "0", "00"], "string", 4),
        (["7", "Total"], "string", 1),
    ],
)
def test_spellings_of_one_id_are_one_person(tmp_path, spellings, id_type, count):
    assert len(people(tmp_path, "x,id\n" + "".join(f"1,{each}\n" for each in spellings), id_type)) == count


def test_an_id_that_parquet_holds_as_a_float_is_the_same_person_when_appended(tmp_path):
    pq.write_table(pa.table({"id": [12345678901.0], "x": [1]}), tmp_path / "first")
    schema = Schema.parse({"fields": [{"name": "id"}, {"name": "x", "type": "integer"}], "privacy": {"person": "id"}})
    first = ingest(tmp_path / "first", schema, tmp_path / "stored").partitions
    assert people(tmp_path, "id,x\n12345678901,2\n", previous=first) == {"12345678901"}


@pytest.mark.parametrize("between", ["", "1,fine,2\n" * 50])
def test_two_stray_quotes_never_swallow_other_people(tmp_path, between):
    with pytest.raises(InputError, match="line 2 opens a quote"):
        people(tmp_path, f'id,note,x\n0,"hi, there,1\n{between}9,tv 55",3\n')


def test_a_note_of_several_lines_is_one_row(tmp_path):
    assert people(tmp_path, 'id,note,x\n0,"hi,\n\nthere, you\nall",1\n9,tv,3\n') == {"0", "9"}
