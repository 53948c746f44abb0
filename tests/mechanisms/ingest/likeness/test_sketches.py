import base64
import hashlib

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from mechanisms.ingest.likeness.sketches import People
from mechanisms.ingest.versions.erasing import digests_of
from mechanisms.schema.model import Schema

SCHEMA = Schema.parse({"fields": [{"name": "who"}, {"name": "age", "type": "number"}], "privacy": {"person": "who"}})


def people(numbers, folder, key="key"):
    pq.write_table(pa.table({"who": [f"{n}@example.org" for n in numbers], "age": [1.0] * len(numbers)}), folder / "p")
    return People([folder / "p"], SCHEMA, True, key)


def test_a_small_sketch_knows_many_people_together_and_no_one_alone(tmp_path):
    sketch = people(range(50_000), tmp_path).sketch()
    bits = np.unpackbits(np.frombuffer(base64.b64decode(sketch.bits), np.uint8))
    assert len(sketch.bits) < 1_000
    assert 0.47 < bits.mean() < 0.53  # so a look-up says yes for every second stranger
    assert people(range(2_000), tmp_path).are_in(sketch)
    assert people(range(200_000), tmp_path).are_in(sketch)
    assert not people(range(50_000, 100_000), tmp_path).are_in(sketch)
    assert not people(range(50_000), tmp_path, "another key").are_in(sketch)


def test_the_digest_of_an_erased_id_never_changes():
    assert digests_of([["P007"]], "key") == [int.from_bytes(hashlib.md5(b"keyp7").digest()[8:], "little")]
